"""HTML reports and plots. Each chart has one matplotlib implementation, which both use."""
