"""Studies that print the tables in docs/studies/."""
