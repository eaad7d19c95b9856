-- One log or table over time. Deleting it deletes all that refers to it.
CREATE TABLE sources (id TEXT PRIMARY KEY);

-- Its files at one moment. `continues` is the version whose records brought it into its source.
CREATE TABLE versions (
    digest TEXT PRIMARY KEY,
    source TEXT NOT NULL REFERENCES sources ON DELETE CASCADE,
    number INTEGER NOT NULL UNIQUE,
    title TEXT NOT NULL,
    opened_at TEXT NOT NULL,
    continues TEXT
);

-- What a version is known by, as it was read under some names and columns.
CREATE TABLE readings (
    id TEXT PRIMARY KEY,
    version TEXT NOT NULL REFERENCES versions ON DELETE CASCADE,
    outlines BLOB NOT NULL
);

-- How versions of different sources bear on each other.
CREATE TABLE kin (
    later TEXT REFERENCES versions ON DELETE CASCADE,
    earlier TEXT REFERENCES versions ON DELETE CASCADE,
    kinship TEXT NOT NULL CHECK (kinship IN ('overlap', 'a part', 'in doubt', 'alike', 'another log')),
    PRIMARY KEY (later, earlier)
);

CREATE INDEX kin_by_earlier ON kin (earlier);

-- Where a version was read from, if not from an upload. `is_reviewed` once a page or an entry used it there.
CREATE TABLE places (
    place TEXT,
    version TEXT REFERENCES versions ON DELETE CASCADE,
    case_id TEXT,
    is_reviewed INTEGER NOT NULL,
    PRIMARY KEY (place, version)
);

-- What is kept by name: 'rules', 'checkpoint', 'columns <digest of the headings>', a judge's 'answers <digest>',
-- and 'inventory <sheet>', to which the next version is compared. A source's are the latest. Each names a version, so that a join can be undone.
CREATE TABLE settings (
    version TEXT REFERENCES versions ON DELETE CASCADE,
    name TEXT,
    data BLOB NOT NULL,
    PRIMARY KEY (version, name)
);

-- A stored copy of a version. `ingested` lists the keys of its decisions that were ingested.
CREATE TABLE uploads (
    id TEXT PRIMARY KEY,
    version TEXT NOT NULL REFERENCES versions ON DELETE CASCADE,
    title TEXT NOT NULL,
    stored_at TEXT NOT NULL,
    columns BLOB,
    snapshot_times BLOB NOT NULL,
    ingested TEXT
);

CREATE TABLE files (
    id INTEGER PRIMARY KEY,
    upload TEXT NOT NULL REFERENCES uploads ON DELETE CASCADE,
    name TEXT NOT NULL,
    sha256 TEXT NOT NULL,
    size INTEGER NOT NULL
);

CREATE INDEX files_by_upload ON files (upload);

CREATE TABLE blobs (sha256 BLOB PRIMARY KEY, data BLOB NOT NULL);

-- A file is cut into blobs, so that the versions of a growing one share all but their ends.
CREATE TABLE pieces (
    file INTEGER REFERENCES files ON DELETE CASCADE,
    start INTEGER,
    blob BLOB NOT NULL REFERENCES blobs,
    PRIMARY KEY (file, start)
) WITHOUT ROWID;

CREATE INDEX pieces_by_blob ON pieces (blob);

CREATE TRIGGER blob_goes_with_its_last_piece AFTER DELETE ON pieces BEGIN
    DELETE FROM blobs WHERE sha256 = old.blob AND NOT EXISTS (SELECT 1 FROM pieces WHERE blob = old.blob);
END;

CREATE TABLE results (
    id TEXT PRIMARY KEY,
    version TEXT NOT NULL REFERENCES versions ON DELETE CASCADE,
    about TEXT NOT NULL,
    result TEXT NOT NULL
);

CREATE TABLE replies (
    request TEXT,
    version TEXT REFERENCES versions ON DELETE CASCADE,
    response TEXT NOT NULL,
    at TEXT NOT NULL,
    PRIMARY KEY (request, version)
);

-- Files outside this database that are to be deleted.
CREATE TABLE leftovers (path TEXT PRIMARY KEY ON CONFLICT IGNORE);

CREATE TRIGGER ledger_goes_with_its_source AFTER DELETE ON sources BEGIN
    INSERT INTO leftovers VALUES ('ledgers/' || old.id || '.sqlite');
END;
