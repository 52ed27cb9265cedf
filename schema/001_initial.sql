-- Format 1. The first five tables are the store's content; all others are derived from them.

-- The normalisation settings that are switched on, such as 'lowercase'.
CREATE TABLE settings (
    name TEXT PRIMARY KEY
);

-- The kinds of n-gram whose counts are kept.
CREATE TABLE indexes (
    unit TEXT NOT NULL CHECK (unit IN ('byte', 'char', 'word')),
    n INTEGER NOT NULL,
    PRIMARY KEY (unit, n)
);
INSERT INTO indexes VALUES ('byte', 6), ('word', 1);

CREATE TABLE authors (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE
);

CREATE TABLE documents (
    id INTEGER PRIMARY KEY AUTOINCREMENT, -- never reused, so derived data can refer to it
    author_id INTEGER NOT NULL REFERENCES authors (id) ON DELETE CASCADE,
    name TEXT NOT NULL,
    digest TEXT NOT NULL, -- SHA-256 of the text under the default normalisation
    characters INTEGER NOT NULL, -- length under the store's normalisation
    UNIQUE (author_id, name)
);
CREATE INDEX documents_by_digest ON documents (digest);

-- Each text as it was read. It stands apart so that listing documents does not read it.
CREATE TABLE texts (
    document_id INTEGER PRIMARY KEY REFERENCES documents (id) ON DELETE CASCADE,
    text TEXT NOT NULL
);

-- A row here means that a removal was cut short before the file was rewritten.
CREATE TABLE scrubs_due (
    id INTEGER PRIMARY KEY
);

-- One row for each author and index: the root of what the papers keep as a trie.
CREATE TABLE profiles (
    id INTEGER PRIMARY KEY,
    author_id INTEGER NOT NULL REFERENCES authors (id) ON DELETE CASCADE,
    unit TEXT NOT NULL,
    n INTEGER NOT NULL,
    total INTEGER NOT NULL, -- the sum of the profile's counts
    UNIQUE (author_id, unit, n),
    FOREIGN KEY (unit, n) REFERENCES indexes (unit, n) ON DELETE CASCADE
);

-- Exact counts. An n-gram is its own UTF-8 bytes, so a prefix is a range of the key.
-- A trigger stands in for a foreign key, which would be looked up for each of millions of rows.
CREATE TABLE counts (
    profile_id INTEGER NOT NULL,
    gram BLOB NOT NULL,
    count INTEGER NOT NULL,
    PRIMARY KEY (profile_id, gram)
) WITHOUT ROWID;

CREATE TRIGGER delete_counts AFTER DELETE ON profiles BEGIN
    DELETE FROM counts WHERE profile_id = old.id;
END;

-- The counts for people. `gram` is text, except where a byte n-gram splits a character: then it
-- starts with a continuation byte, or ends too soon after a lead byte, and stays a BLOB.
CREATE VIEW ngrams AS
SELECT authors.name AS author, unit, n,
    CASE WHEN hex(gram) GLOB '[89AB]*' OR hex(gram) GLOB '*[CDEF]?'
        OR hex(gram) GLOB '*[EF]???' OR hex(gram) GLOB '*F?????'
    THEN gram ELSE CAST(gram AS TEXT) END AS gram,
    count
FROM authors
JOIN profiles ON profiles.author_id = authors.id
JOIN counts ON counts.profile_id = profiles.id;

-- The rest is a cache that queries fill and that may be emptied at any time.
-- Its BLOBs are packed little-endian arrays.

-- The version of the code that filled the cache. Another version starts afresh.
CREATE TABLE cache_version (
    version TEXT NOT NULL
);

-- An inverted index from hashed n-grams to the windows of some documents. It never changes.
CREATE TABLE shards (
    id INTEGER PRIMARY KEY,
    documents BLOB NOT NULL, -- int64 pairs: a document's id and its number of windows
    sizes BLOB NOT NULL -- int32: for each view, the number of n-grams in each window
);

CREATE TABLE postings (
    id INTEGER PRIMARY KEY, -- shard id << 32 | view << 24 | the leading bits of the hashes
    grams BLOB NOT NULL, -- uint64: hash << 16 | the number of windows that have it
    windows BLOB NOT NULL -- uint16: those windows, n-gram after n-gram
);

CREATE TRIGGER delete_postings AFTER DELETE ON shards BEGIN
    DELETE FROM postings WHERE id BETWEEN old.id << 32 AND ((old.id + 1) << 32) - 1;
END;

-- The lower triangle of the matrix of overlaps between pools of windows.
CREATE TABLE kernel (
    position INTEGER PRIMARY KEY,
    pool TEXT NOT NULL, -- the pool's windows, as document id:first-end
    overlaps BLOB NOT NULL -- float32: with each pool up to this one
);

-- The arrays of the fitted default method. Every write empties this table.
CREATE TABLE fit (
    name TEXT PRIMARY KEY,
    array BLOB NOT NULL -- in numpy's .npy format, without pickles
);
