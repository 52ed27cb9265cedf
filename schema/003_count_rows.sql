-- Format 3: counts as indexed rows, token n-grams, and the version of Unicode.

-- Digests, lengths, counts and the cache depend on Unicode's character properties, which change
-- between Python releases. The one row holds `unicodedata.unidata_version` of the last rebuild.
-- If it is absent or differs from the running Python's, ngramdb rebuilds all derived data.
CREATE TABLE unicode_version (
    version TEXT NOT NULL
);

-- ngramdb fills the next two tables from the texts, in the transaction that runs this file.

DROP VIEW ngrams;
DROP VIEW counts;
DROP TABLE count_blocks;
DROP TABLE profiles;

-- One row for each author and row of `indexes`, and for each author's token 1-grams and 2-grams.
-- Those are always counted, so `indexes` does not list them.
CREATE TABLE profiles (
    id INTEGER PRIMARY KEY,
    author_id INTEGER NOT NULL REFERENCES authors (id) ON DELETE CASCADE,
    unit TEXT NOT NULL,
    n INTEGER NOT NULL,
    total INTEGER NOT NULL, -- the sum of the profile's counts
    UNIQUE (author_id, unit, n)
);

CREATE TRIGGER delete_profiles AFTER DELETE ON indexes BEGIN
    DELETE FROM profiles WHERE unit = old.unit AND n = old.n;
END;

-- Exact counts. An n-gram is its UTF-8 bytes, so a prefix is a range of the primary key.
CREATE TABLE counts (
    profile_id INTEGER NOT NULL,
    gram BLOB NOT NULL,
    count INTEGER NOT NULL,
    documents INTEGER, -- how many of the author's contain the n-gram; NULL unless the unit is token
    PRIMARY KEY (profile_id, gram)
) WITHOUT ROWID;

-- This replaces a foreign key, which would be looked up for each of millions of inserted rows.
CREATE TRIGGER delete_counts AFTER DELETE ON profiles BEGIN
    DELETE FROM counts WHERE profile_id = old.id;
END;

-- A covering index from an n-gram to its authors. Its key is the n-gram as text, unless it splits
-- a character: then it starts with a continuation byte, or ends too soon after a lead byte, and
-- stays a BLOB. The first case is a fast path. `documents` makes the token rows one range.
CREATE INDEX counts_by_gram ON counts (
    CASE WHEN gram < x'80' AND substr(gram, -1) < x'80' THEN CAST(gram AS TEXT)
        WHEN gram >= x'80' AND gram < x'c0' OR substr(gram, -1) >= x'c0'
            OR substr(gram, -2, 1) >= x'e0' OR substr(gram, -3, 1) >= x'f0' THEN gram
        ELSE CAST(gram AS TEXT) END,
    documents, profile_id, count
);

-- SQLite uses that index only for an identical expression.
CREATE VIEW decoded_counts AS
SELECT profile_id,
    CASE WHEN gram < x'80' AND substr(gram, -1) < x'80' THEN CAST(gram AS TEXT)
        WHEN gram >= x'80' AND gram < x'c0' OR substr(gram, -1) >= x'c0'
            OR substr(gram, -2, 1) >= x'e0' OR substr(gram, -3, 1) >= x'f0' THEN gram
        ELSE CAST(gram AS TEXT) END AS gram,
    count, documents
FROM counts;

CREATE VIEW ngrams AS
SELECT authors.name AS author, unit, n, gram, count
FROM authors
JOIN profiles ON author_id = authors.id
JOIN decoded_counts ON profile_id = profiles.id;

-- Fixed statistics tell the query planner that profiles are few and long. It then finds a BLOB
-- in `counts` with one seek of the primary key for each profile (a skip-scan).
ANALYZE sqlite_master;
INSERT INTO sqlite_stat1 VALUES
    ('counts', 'counts', '1000000 5000 1'),
    ('profiles', 'sqlite_autoindex_profiles_1', '200 4 2 1');
ANALYZE sqlite_master;
