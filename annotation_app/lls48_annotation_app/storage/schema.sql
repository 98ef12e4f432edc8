-- The schema of a new project. Any change here needs a migration: see migrations.py.
-- REAL timestamps are Unix seconds, and TEXT timestamps are "YYYY-MM-DD HH:MM:SS" in UTC.

-- One row. Images are in image_root/image_directory.
CREATE TABLE project (
    id TEXT NOT NULL,
    image_root TEXT NOT NULL,
    image_directory TEXT NOT NULL,
    cookie_secret TEXT NOT NULL
);
-- A DatasetCard as JSON for each version of the vocabulary. Classes are only ever appended.
CREATE TABLE dataset_versions (
    version INTEGER PRIMARY KEY,
    dataset_card TEXT NOT NULL
);

CREATE TABLE users (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    normalized_name TEXT NOT NULL UNIQUE,
    role TEXT NOT NULL,
    is_active INTEGER NOT NULL DEFAULT 1,
    password_hash TEXT NOT NULL,
    pseudonym TEXT NOT NULL UNIQUE
);
CREATE TABLE sessions (
    token_sha256 TEXT PRIMARY KEY,
    user_id INTEGER NOT NULL REFERENCES users,
    created_at REAL NOT NULL,
    last_used_at REAL NOT NULL
);
CREATE TABLE failed_logins (
    normalized_name TEXT NOT NULL,
    client_address TEXT NOT NULL,
    created_at REAL NOT NULL
);

-- IDs are consecutive, in order of case, video and time.
CREATE TABLE clips (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    case_name TEXT NOT NULL,
    video TEXT NOT NULL,
    revision INTEGER NOT NULL DEFAULT 0, -- Incremented by each save, for optimistic locking.
    status TEXT NOT NULL, -- A copy of ClipState.status, for indexing.
    state TEXT NOT NULL, -- A ClipState as JSON.
    label_error_score REAL,
    privacy_flag TEXT -- The dataset's reason to suspect a blank or out-of-body frame.
);
CREATE INDEX clips_by_status ON clips (status);
CREATE INDEX clips_by_video ON clips (video);
CREATE INDEX clips_by_label_error_score ON clips (label_error_score);
-- `id` is the dataset's row index plus 1. `frame_id` and later columns are the dataset's.
CREATE TABLE frames (
    id INTEGER PRIMARY KEY,
    clip_id INTEGER NOT NULL REFERENCES clips,
    frame_id TEXT NOT NULL,
    image TEXT,
    segment TEXT NOT NULL,
    time REAL NOT NULL
);
CREATE INDEX frames_by_clip ON frames (clip_id);

-- A search index that is derived from clips.state. clip_attributes.py lists the kinds.
CREATE TABLE clip_attributes (
    clip_id INTEGER NOT NULL,
    kind TEXT NOT NULL,
    value INTEGER NOT NULL,
    PRIMARY KEY (clip_id, kind, value)
) WITHOUT ROWID;
CREATE INDEX clip_attributes_by_value ON clip_attributes (kind, value);
CREATE TABLE attribute_counts (
    kind TEXT NOT NULL,
    value INTEGER NOT NULL,
    clip_count INTEGER NOT NULL,
    PRIMARY KEY (kind, value)
) WITHOUT ROWID;
CREATE TRIGGER increment_attribute_count AFTER INSERT ON clip_attributes BEGIN
    INSERT INTO attribute_counts (kind, value, clip_count) VALUES (new.kind, new.value, 1)
    ON CONFLICT (kind, value) DO UPDATE SET clip_count = clip_count + 1;
END;
CREATE TRIGGER decrement_attribute_count AFTER DELETE ON clip_attributes BEGIN
    UPDATE attribute_counts SET clip_count = clip_count - 1
    WHERE kind = old.kind AND value = old.value;
END;

CREATE TABLE audit_log (
    id INTEGER PRIMARY KEY,
    created_at TEXT NOT NULL,
    user_id INTEGER REFERENCES users, -- NULL for a CLI command.
    role TEXT,
    action TEXT NOT NULL,
    comment TEXT NOT NULL,
    vocabulary_version INTEGER NOT NULL REFERENCES dataset_versions,
    clip_id INTEGER REFERENCES clips,
    state_before TEXT, -- A ClipState as JSON.
    state_after TEXT,
    was_suggestion_shown INTEGER NOT NULL,
    undone_event_id INTEGER REFERENCES audit_log
);
CREATE INDEX audit_log_by_clip ON audit_log (clip_id);
CREATE INDEX audit_log_by_user ON audit_log (user_id);
CREATE INDEX audit_log_by_undone_event ON audit_log (undone_event_id);
CREATE TRIGGER prevent_audit_log_update BEFORE UPDATE ON audit_log BEGIN
    SELECT RAISE(ABORT, 'audit_log is append-only');
END;
CREATE TRIGGER prevent_audit_log_delete BEFORE DELETE ON audit_log BEGIN
    SELECT RAISE(ABORT, 'audit_log is append-only');
END;

-- Both Annotations as JSON, ordered by rater ID, from before either rater could see the other's.
CREATE TABLE blind_pairs (
    clip_id INTEGER PRIMARY KEY REFERENCES clips,
    first_annotation TEXT NOT NULL,
    second_annotation TEXT NOT NULL
);

CREATE TABLE drafts (
    user_id INTEGER NOT NULL REFERENCES users,
    clip_id INTEGER NOT NULL REFERENCES clips,
    draft TEXT NOT NULL, -- A Draft as JSON.
    PRIMARY KEY (user_id, clip_id)
);
-- The clip that each user opened last.
CREATE TABLE queue_cursors (
    user_id INTEGER PRIMARY KEY REFERENCES users,
    queue_name TEXT NOT NULL,
    clip_id INTEGER NOT NULL REFERENCES clips,
    updated_at REAL NOT NULL
);
CREATE TABLE assignments (
    case_name TEXT NOT NULL,
    assignment_type TEXT NOT NULL, -- 'label' or 'review'.
    user_id INTEGER NOT NULL REFERENCES users,
    PRIMARY KEY (case_name, assignment_type)
);
-- Proposed triplets.
CREATE TABLE proposals (
    id INTEGER PRIMARY KEY,
    user_id INTEGER NOT NULL REFERENCES users,
    clip_id INTEGER REFERENCES clips,
    instrument TEXT NOT NULL,
    verb TEXT NOT NULL,
    target TEXT NOT NULL,
    comment TEXT NOT NULL,
    outcome TEXT -- NULL while the proposal is pending.
);

CREATE TABLE suggestions (
    clip_id INTEGER NOT NULL REFERENCES clips,
    level TEXT NOT NULL,
    log_odds BLOB NOT NULL, -- Little-endian float16 of shape [frame_count, num_classes].
    PRIMARY KEY (clip_id, level)
);
-- See compute_class_offsets in domain/label_errors.py.
CREATE TABLE class_offsets (
    level TEXT NOT NULL,
    class_index INTEGER NOT NULL,
    log_odds REAL NOT NULL,
    PRIMARY KEY (level, class_index)
);

CREATE TABLE releases (
    number INTEGER PRIMARY KEY,
    created_at TEXT NOT NULL,
    directory TEXT NOT NULL,
    manifest_sha256 TEXT NOT NULL,
    dataset_card TEXT NOT NULL
);
CREATE TABLE release_clips (
    release_number INTEGER NOT NULL REFERENCES releases,
    clip_id INTEGER NOT NULL REFERENCES clips,
    labels TEXT NOT NULL, -- ClipLabels as JSON.
    PRIMARY KEY (release_number, clip_id)
);
