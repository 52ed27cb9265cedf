PRAGMA application_id = 1852269666;
PRAGMA user_version = 3;
BEGIN TRANSACTION;
CREATE TABLE authors (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE
);
INSERT INTO "authors" VALUES(1,'Ann');
INSERT INTO "authors" VALUES(2,'Ђура');
CREATE TABLE cache_version (
    version TEXT NOT NULL
);
INSERT INTO "cache_version" VALUES('7');
CREATE TABLE counts (
    profile_id INTEGER NOT NULL,
    gram BLOB NOT NULL,
    count INTEGER NOT NULL,
    documents INTEGER, -- how many of the author's contain the n-gram; NULL unless the unit is token
    PRIMARY KEY (profile_id, gram)
) WITHOUT ROWID;
INSERT INTO "counts" VALUES(1,X'206E69676874',2,NULL);
INSERT INTO "counts" VALUES(1,X'206F6E65206E',1,NULL);
INSERT INTO "counts" VALUES(1,X'2C206F6E6520',1,NULL);
INSERT INTO "counts" VALUES(1,X'65206E696768',2,NULL);
INSERT INTO "counts" VALUES(1,X'6768742C206F',1,NULL);
INSERT INTO "counts" VALUES(1,X'68742C206F6E',1,NULL);
INSERT INTO "counts" VALUES(1,X'696768742C20',1,NULL);
INSERT INTO "counts" VALUES(1,X'6E65206E6967',2,NULL);
INSERT INTO "counts" VALUES(1,X'6E696768742C',1,NULL);
INSERT INTO "counts" VALUES(1,X'6E696768742E',1,NULL);
INSERT INTO "counts" VALUES(1,X'6F6E65206E69',2,NULL);
INSERT INTO "counts" VALUES(1,X'742C206F6E65',1,NULL);
INSERT INTO "counts" VALUES(2,X'206E',2,NULL);
INSERT INTO "counts" VALUES(2,X'206F',1,NULL);
INSERT INTO "counts" VALUES(2,X'2C20',1,NULL);
INSERT INTO "counts" VALUES(2,X'6520',2,NULL);
INSERT INTO "counts" VALUES(2,X'6768',2,NULL);
INSERT INTO "counts" VALUES(2,X'6874',2,NULL);
INSERT INTO "counts" VALUES(2,X'6967',2,NULL);
INSERT INTO "counts" VALUES(2,X'6E65',2,NULL);
INSERT INTO "counts" VALUES(2,X'6E69',2,NULL);
INSERT INTO "counts" VALUES(2,X'6F6E',2,NULL);
INSERT INTO "counts" VALUES(2,X'742C',1,NULL);
INSERT INTO "counts" VALUES(2,X'742E',1,NULL);
INSERT INTO "counts" VALUES(3,X'6E69676874',2,NULL);
INSERT INTO "counts" VALUES(3,X'6F6E65',2,NULL);
INSERT INTO "counts" VALUES(4,X'2C',1,1);
INSERT INTO "counts" VALUES(4,X'2E',1,1);
INSERT INTO "counts" VALUES(4,X'6E69676874',2,1);
INSERT INTO "counts" VALUES(4,X'6F6E65',2,1);
INSERT INTO "counts" VALUES(5,X'2C206F6E65',1,1);
INSERT INTO "counts" VALUES(5,X'6E69676874202C',1,1);
INSERT INTO "counts" VALUES(5,X'6E69676874202E',1,1);
INSERT INTO "counts" VALUES(5,X'6F6E65206E69676874',2,1);
INSERT INTO "counts" VALUES(6,X'BDD0BED19B20',1,NULL);
INSERT INTO "counts" VALUES(6,X'BED19B20E5A4',1,NULL);
INSERT INTO "counts" VALUES(6,X'D0BDD0BED19B',1,NULL);
INSERT INTO "counts" VALUES(6,X'D0BED19B20E5',1,NULL);
INSERT INTO "counts" VALUES(6,X'D19B20E5A49C',1,NULL);
INSERT INTO "counts" VALUES(7,X'20E5A49C',1,NULL);
INSERT INTO "counts" VALUES(7,X'D0BDD0BE',1,NULL);
INSERT INTO "counts" VALUES(7,X'D0BED19B',1,NULL);
INSERT INTO "counts" VALUES(7,X'D19B20',1,NULL);
INSERT INTO "counts" VALUES(8,X'D0BDD0BED19B',1,NULL);
INSERT INTO "counts" VALUES(8,X'E5A49C',1,NULL);
INSERT INTO "counts" VALUES(9,X'D0BDD0BED19B',1,1);
INSERT INTO "counts" VALUES(9,X'E5A49C',1,1);
INSERT INTO "counts" VALUES(10,X'D0BDD0BED19B20E5A49C',1,1);
CREATE TABLE documents (
    id INTEGER PRIMARY KEY AUTOINCREMENT, -- never reused, so derived data can refer to it
    author_id INTEGER NOT NULL REFERENCES authors (id) ON DELETE CASCADE,
    name TEXT NOT NULL,
    digest TEXT NOT NULL, -- SHA-256 of the text under the default normalisation
    characters INTEGER NOT NULL, -- length under the store's normalisation
    UNIQUE (author_id, name)
);
INSERT INTO "documents" VALUES(1,1,'a.txt','7708a1a418570b7466029b6ae71f82531e3e3faf7bb47ebe109cab9dfe9e7e0f',21);
INSERT INTO "documents" VALUES(2,2,'b.txt','cf84ceff75067bd45191c8a1521082e4e16434869ea7abea695fb98ea6715acd',5);
CREATE TABLE fit_arrays (
    fit_id INTEGER NOT NULL REFERENCES fits (id) ON DELETE CASCADE,
    name TEXT NOT NULL,
    checksum INTEGER NOT NULL, -- CRC-32 of the next column
    array BLOB NOT NULL, -- in numpy's .npy format, without pickles
    UNIQUE (fit_id, name)
);
CREATE TABLE fits (
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL, -- the method's own name for it
    digest TEXT NOT NULL, -- of the next two columns
    documents BLOB NOT NULL, -- int64: their ids, or nothing for all
    candidates BLOB NOT NULL, -- int64: their positions among those documents' authors
    UNIQUE (key, digest)
);
CREATE TABLE indexes (
    unit TEXT NOT NULL CHECK (unit IN ('byte', 'char', 'word')),
    n INTEGER NOT NULL,
    PRIMARY KEY (unit, n)
);
INSERT INTO "indexes" VALUES('word',1);
INSERT INTO "indexes" VALUES('byte',6);
INSERT INTO "indexes" VALUES('char',2);
CREATE TABLE kernel (
    position INTEGER PRIMARY KEY,
    pool TEXT NOT NULL, -- the pool's windows, as document id:first-end
    overlaps BLOB NOT NULL, -- float32: with each pool up to this one
    inverse BLOB NOT NULL -- float32: the inverse of the Cholesky factor of the regularised kernel
);
CREATE TABLE metadata (
    document_id INTEGER PRIMARY KEY REFERENCES documents (id) ON DELETE CASCADE,
    meta TEXT NOT NULL -- a JSON object of strings and numbers
);
INSERT INTO "metadata" VALUES(1,'{"year":1850,"род":"ode"}');
CREATE TABLE postings (
    id INTEGER PRIMARY KEY, -- shard id << 32 | view << 24 | the leading bits of the hashes
    grams BLOB NOT NULL, -- uint64: hash << 16 | the number of windows that have it
    windows BLOB NOT NULL -- uint16: those windows, n-gram after n-gram
);
CREATE TABLE profiles (
    id INTEGER PRIMARY KEY,
    author_id INTEGER NOT NULL REFERENCES authors (id) ON DELETE CASCADE,
    unit TEXT NOT NULL,
    n INTEGER NOT NULL,
    total INTEGER NOT NULL, -- the sum of the profile's counts
    UNIQUE (author_id, unit, n)
);
INSERT INTO "profiles" VALUES(1,1,'byte',6,16);
INSERT INTO "profiles" VALUES(2,1,'char',2,20);
INSERT INTO "profiles" VALUES(3,1,'word',1,4);
INSERT INTO "profiles" VALUES(4,1,'token',1,6);
INSERT INTO "profiles" VALUES(5,1,'token',2,5);
INSERT INTO "profiles" VALUES(6,2,'byte',6,5);
INSERT INTO "profiles" VALUES(7,2,'char',2,4);
INSERT INTO "profiles" VALUES(8,2,'word',1,2);
INSERT INTO "profiles" VALUES(9,2,'token',1,2);
INSERT INTO "profiles" VALUES(10,2,'token',2,1);
CREATE TABLE reference_authors (
    author_id INTEGER PRIMARY KEY REFERENCES authors (id) ON DELETE CASCADE
);
INSERT INTO "reference_authors" VALUES(2);
CREATE TABLE scrubs_due (
    id INTEGER PRIMARY KEY
);
CREATE TABLE settings (
    name TEXT PRIMARY KEY
);
INSERT INTO "settings" VALUES('lowercase');
CREATE TABLE shards (
    id INTEGER PRIMARY KEY,
    documents BLOB NOT NULL, -- int64 pairs: a document's id and its number of windows
    sizes BLOB NOT NULL -- int32: for each view, the number of n-grams in each window
);
ANALYZE "sqlite_master";
INSERT INTO "sqlite_stat1" VALUES('counts','counts','1000000 5000 1');
INSERT INTO "sqlite_stat1" VALUES('profiles','sqlite_autoindex_profiles_1','200 4 2 1');
CREATE TABLE texts (
    document_id INTEGER PRIMARY KEY REFERENCES documents (id) ON DELETE CASCADE,
    text TEXT NOT NULL
);
INSERT INTO "texts" VALUES(1,'One Night,' || char(13) || '
one night.');
INSERT INTO "texts" VALUES(2,'Ноћ 夜');
CREATE TABLE unicode_version (
    version TEXT NOT NULL
);
INSERT INTO "unicode_version" VALUES('17.0.0');
CREATE INDEX documents_by_digest ON documents (digest);
CREATE TRIGGER delete_postings AFTER DELETE ON shards BEGIN
    DELETE FROM postings WHERE id BETWEEN old.id << 32 AND ((old.id + 1) << 32) - 1;
END;
CREATE TRIGGER delete_profiles AFTER DELETE ON indexes BEGIN
    DELETE FROM profiles WHERE unit = old.unit AND n = old.n;
END;
CREATE TRIGGER delete_counts AFTER DELETE ON profiles BEGIN
    DELETE FROM counts WHERE profile_id = old.id;
END;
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
CREATE INDEX counts_by_gram ON counts (
    CASE WHEN gram < x'80' AND substr(gram, -1) < x'80' THEN CAST(gram AS TEXT)
        WHEN gram >= x'80' AND gram < x'c0' OR substr(gram, -1) >= x'c0'
            OR substr(gram, -2, 1) >= x'e0' OR substr(gram, -3, 1) >= x'f0' THEN gram
        ELSE CAST(gram AS TEXT) END,
    documents, profile_id, count
);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('documents',2);
COMMIT;
