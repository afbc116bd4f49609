-- Version 1 of the history. Times are nanoseconds since the epoch, and every blob is gzipped.
CREATE TABLE jvms (
    id INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, pid INTEGER NOT NULL,
    first INTEGER NOT NULL, last INTEGER NOT NULL,
    main TEXT, service TEXT, vm TEXT, version TEXT, container TEXT, pod TEXT, namespace TEXT);
CREATE INDEX jvms_by_end ON jvms (last);

CREATE TABLE chapters (
    id INTEGER PRIMARY KEY AUTOINCREMENT, start INTEGER NOT NULL, stop INTEGER NOT NULL);

-- A chapter's dictionary is its parts in the order of their rows. chapter.proto has both blobs.
CREATE TABLE dictionaries (chapter INTEGER NOT NULL, part BLOB NOT NULL);
CREATE INDEX dictionaries_by_chapter ON dictionaries (chapter);

CREATE TABLE samples (
    chapter INTEGER NOT NULL, jvm INTEGER NOT NULL, measure TEXT NOT NULL,
    start INTEGER NOT NULL, stop INTEGER NOT NULL, count INTEGER NOT NULL, value INTEGER NOT NULL,
    stacks BLOB NOT NULL);
CREATE INDEX samples_by_chapter ON samples (chapter, measure, jvm);

-- Null is unknown.
CREATE TABLE readings (
    start INTEGER NOT NULL, jvm INTEGER NOT NULL, stop INTEGER NOT NULL,
    cpus REAL, heap_used_bytes REAL, heap_capacity_bytes REAL, heap_live_bytes REAL,
    metaspace_bytes REAL, resident_bytes REAL, allocated_bytes_per_second REAL,
    collection_share REAL,
    threads_unknown REAL, threads_running REAL, threads_runnable REAL, threads_blocked REAL,
    threads_parked REAL, threads_waiting REAL, threads_sleeping REAL, threads_io REAL,
    threads_safepoint REAL,
    PRIMARY KEY (start, jvm)) WITHOUT ROWID;

-- Severity is 0 for info, 1 for a warning and 2 for critical. Methods are a JSON array.
CREATE TABLE episodes (
    id INTEGER PRIMARY KEY AUTOINCREMENT, jvm INTEGER NOT NULL, finding TEXT NOT NULL,
    start INTEGER NOT NULL, stop INTEGER NOT NULL, severity INTEGER NOT NULL, cost REAL,
    summary TEXT, evidence TEXT, advice TEXT, methods TEXT);
CREATE INDEX episodes_by_end ON episodes (stop);

CREATE TABLE incidents (episode INTEGER PRIMARY KEY, report BLOB, dump BLOB);
