"""The database format, as an ordered list of migrations. A released one never changes."""

from __future__ import annotations

from sqlite3 import Connection

APPLICATION_ID = 0x4D524C4D  # "MRLM"


def run_statements(db: Connection, script: str) -> None:
    # `executescript` would commit the migration's transaction.
    for statement in script.split(";"):
        db.execute(statement)


def create_events(db: Connection) -> None:
    run_statements(
        db,
        """
        CREATE TABLE meta (key TEXT PRIMARY KEY, value) WITHOUT ROWID;
        INSERT INTO meta VALUES ('memory_id', lower(hex(randomblob(4))));
        CREATE TABLE sessions (
            number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE,
            started REAL NOT NULL, last_active REAL NOT NULL, ended REAL, briefed REAL);
        CREATE TABLE events (
            number INTEGER PRIMARY KEY AUTOINCREMENT, session INTEGER NOT NULL,
            time REAL NOT NULL, type TEXT NOT NULL, agent TEXT, branch TEXT, source_id TEXT,
            turn TEXT, seen INTEGER NOT NULL, fingerprint INTEGER NOT NULL,
            files TEXT, detail TEXT, text TEXT NOT NULL);
        CREATE INDEX events_by_session ON events (session, time);
        CREATE INDEX events_by_type ON events (type, time);
        CREATE INDEX events_by_fingerprint ON events (fingerprint);
        CREATE TABLE event_files (
            path TEXT NOT NULL, event INTEGER NOT NULL, PRIMARY KEY (path, event)) WITHOUT ROWID;
        CREATE VIRTUAL TABLE search_index USING fts5(
            words, content='', tokenize='porter unicode61 remove_diacritics 2');
        CREATE TABLE cursors (path TEXT PRIMARY KEY, state TEXT NOT NULL) WITHOUT ROWID;
        CREATE TABLE jobs (
            kind TEXT NOT NULL, argument TEXT NOT NULL, requests INTEGER NOT NULL DEFAULT 1,
            attempts INTEGER NOT NULL DEFAULT 0, error TEXT, PRIMARY KEY (kind, argument))
        """,
    )


def create_notes(db: Connection) -> None:
    run_statements(
        db,
        """
        CREATE TABLE notes (
            number INTEGER PRIMARY KEY AUTOINCREMENT, uid TEXT NOT NULL UNIQUE,
            state TEXT NOT NULL, fields TEXT NOT NULL);
        CREATE VIRTUAL TABLE note_index USING fts5(
            words, tokenize='porter unicode61 remove_diacritics 2');
        CREATE TABLE forgotten (digest TEXT PRIMARY KEY, time REAL NOT NULL) WITHOUT ROWID;
        CREATE TABLE llm_requests (
            session TEXT NOT NULL, input_tokens INTEGER NOT NULL, output_tokens INTEGER NOT NULL,
            usable INTEGER NOT NULL);
        ALTER TABLE sessions ADD last_event INTEGER NOT NULL DEFAULT 0;
        ALTER TABLE sessions ADD distilled INTEGER NOT NULL DEFAULT 0;
        ALTER TABLE sessions ADD llm_distilled INTEGER NOT NULL DEFAULT 0;
        ALTER TABLE sessions ADD summary TEXT;
        ALTER TABLE sessions ADD summary_by TEXT;
        UPDATE sessions SET last_event =
            (SELECT coalesce(max(number), 0) FROM events WHERE session = sessions.number)
        """,
    )


def create_receipts(db: Connection) -> None:
    run_statements(
        db,
        """
        CREATE TABLE receipts (
            number INTEGER PRIMARY KEY, session TEXT NOT NULL, agent TEXT, moment TEXT NOT NULL,
            time REAL NOT NULL, chars INTEGER NOT NULL, entries TEXT NOT NULL);
        CREATE INDEX receipts_by_session ON receipts (session)
        """,
    )


def create_documents(db: Connection) -> None:
    db.execute(
        """
        CREATE TABLE documents (
            id TEXT PRIMARY KEY, collection TEXT NOT NULL, path TEXT NOT NULL,
            origin TEXT NOT NULL, modified REAL NOT NULL, stamp TEXT NOT NULL, text TEXT)
        """
    )


def create_edges(db: Connection) -> None:
    db.execute(
        """
        CREATE TABLE edges (
            source TEXT NOT NULL, relation TEXT NOT NULL, target TEXT NOT NULL,
            suppressed INTEGER NOT NULL, time REAL NOT NULL,
            PRIMARY KEY (source, relation, target)) WITHOUT ROWID
        """
    )


# A query uses the index on these only if it spells them the same.
NOTE_SORT = """iif(state = 'active', json_array(
    json_extract(fields, '$.pinned'),
    CASE json_extract(fields, '$.evidence[0].basis') WHEN 'team' THEN 1 WHEN 'command' THEN 2 END,
    CASE json_extract(fields, '$.kind') WHEN 'convention' THEN 1 WHEN 'preference' THEN 1
        WHEN 'task' THEN 2 WHEN 'debt' THEN 3 WHEN 'handoff' THEN 4 END), 'inactive')"""
NOTE_TIME = (
    "max(json_extract(fields, '$.evidence[0].time'), json_extract(fields, '$.evidence[#-1].time'))"
)
NOTE_IS_SORTED = "state != 'withdrawn' AND json_valid(fields)"


def index_notes_and_sessions(db: Connection) -> None:
    """It reads no event, so it is quick however long the history is."""
    run_statements(
        db,
        f"""
        CREATE INDEX sessions_by_activity ON sessions (last_active);
        CREATE INDEX notes_by_state ON notes (state);
        CREATE INDEX notes_by_sort ON notes ({NOTE_SORT}, {NOTE_TIME}) WHERE {NOTE_IS_SORTED};
        CREATE TABLE note_files (
            note INTEGER NOT NULL, path TEXT NOT NULL, PRIMARY KEY (note, path)) WITHOUT ROWID;
        CREATE INDEX note_files_by_path ON note_files (path);
        INSERT OR IGNORE INTO note_files
            SELECT number, value FROM notes, json_each(fields, '$.files') WHERE json_valid(fields)
            UNION SELECT number, json_extract(value, '$.file')
            FROM notes, json_each(fields, '$.anchors') WHERE json_valid(fields)
        """,
    )


def doubt_distilled_notes(db: Connection) -> None:
    """They are judged again, and the worker looks in the transcripts for scripts and rewinds."""
    run_statements(
        db,
        """
        INSERT OR REPLACE INTO meta SELECT 'notes_in_doubt', 1 FROM notes LIMIT 1;
        INSERT OR IGNORE INTO jobs (kind, argument) SELECT 'marks', '' FROM cursors LIMIT 1
        """,
    )


def create_inherited(db: Connection) -> None:
    run_statements(
        db,
        """
        CREATE TABLE inherited (
            session INTEGER NOT NULL, event INTEGER NOT NULL, rewound INTEGER NOT NULL,
            is_fork INTEGER NOT NULL, PRIMARY KEY (session, event)) WITHOUT ROWID;
        CREATE INDEX inherited_by_event ON inherited (event)
        """,
    )


def create_work(db: Connection) -> None:
    """All of it is derived. A session is divided again from any event that changes."""
    run_statements(
        db,
        """
        ALTER TABLE sessions ADD divided INTEGER NOT NULL DEFAULT 0;
        CREATE TABLE pieces (
            number INTEGER PRIMARY KEY, session INTEGER NOT NULL, started REAL NOT NULL,
            ended REAL NOT NULL, branch TEXT, work INTEGER NOT NULL, replaced_by INTEGER,
            linked INTEGER NOT NULL DEFAULT 0, fields TEXT NOT NULL);
        CREATE INDEX pieces_by_session ON pieces (session, started);
        CREATE INDEX pieces_by_end ON pieces (ended);
        CREATE INDEX pieces_by_work ON pieces (work);
        CREATE INDEX pieces_replaced ON pieces (replaced_by) WHERE replaced_by IS NOT NULL;
        CREATE INDEX pieces_unlinked ON pieces (started) WHERE NOT linked;
        CREATE VIRTUAL TABLE piece_index USING fts5(
            subject, conclusion, tokenize='porter unicode61 remove_diacritics 2');
        CREATE TABLE edited_lines (
            line INTEGER NOT NULL, event INTEGER NOT NULL, PRIMARY KEY (line, event)) WITHOUT ROWID;
        CREATE TABLE commits (
            id TEXT PRIMARY KEY, time REAL NOT NULL, author TEXT, subject TEXT,
            merged INTEGER NOT NULL, reverts TEXT) WITHOUT ROWID;
        CREATE INDEX commits_reverting ON commits (reverts) WHERE reverts IS NOT NULL;
        CREATE TABLE commit_links (
            session INTEGER NOT NULL, time REAL NOT NULL, id TEXT NOT NULL, share REAL NOT NULL,
            PRIMARY KEY (session, time, id)) WITHOUT ROWID
        """,
    )
    db.execute(
        """
        CREATE TRIGGER divide_again AFTER UPDATE OF session, time, branch, detail ON events BEGIN
            UPDATE sessions SET divided = min(divided, iif(number = new.session, new.number - 1, 0))
            WHERE number IN (old.session, new.session);
        END
        """
    )


def index_linked_pieces(db: Connection) -> None:
    """With it, deriving a long history does not pass over all later pieces for each piece."""
    db.execute("CREATE INDEX pieces_linked ON pieces (ended) WHERE linked")


MIGRATIONS = [
    create_events,
    create_notes,
    create_receipts,
    create_documents,
    create_edges,
    index_notes_and_sessions,
    doubt_distilled_notes,
    create_inherited,
    create_work,
    index_linked_pieces,
]
# These leave all that is stored as it is, so a large memory need not be backed up for them.
ONLY_ADDING = set(MIGRATIONS[2:10])
