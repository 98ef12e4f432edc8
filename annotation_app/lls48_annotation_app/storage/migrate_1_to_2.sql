-- Format 1 (lls48 0.1) to format 2: standard names. migrations.py runs this in a transaction.
-- The JSON in clips, audit_log and blind_pairs is unchanged.

DROP TRIGGER count_fact;
DROP TRIGGER discount_fact;
DROP TRIGGER history_is_never_changed;
DROP TRIGGER history_is_never_deleted;
DROP INDEX clips_by_stage;
DROP INDEX clips_by_doubt;
DROP INDEX facts_by_value;
DROP INDEX history_by_clip;
DROP INDEX history_by_user;
DROP INDEX history_by_undone;

ALTER TABLE cards RENAME TO dataset_versions;
ALTER TABLE sign_ins RENAME TO sessions;
ALTER TABLE failed_sign_ins RENAME TO failed_logins;
ALTER TABLE facts RENAME TO clip_attributes;
ALTER TABLE tallies RENAME TO attribute_counts;
ALTER TABLE history RENAME TO audit_log;
ALTER TABLE positions RENAME TO queue_cursors;
ALTER TABLE leeway RENAME TO class_offsets;
ALTER TABLE released RENAME TO release_clips;

ALTER TABLE project RENAME COLUMN image_folder TO image_directory;
ALTER TABLE dataset_versions RENAME COLUMN card TO dataset_card;
ALTER TABLE users RENAME COLUMN folded_name TO normalized_name;
ALTER TABLE users RENAME COLUMN active TO is_active;
ALTER TABLE users RENAME COLUMN password TO password_hash;
ALTER TABLE sessions RENAME COLUMN user TO user_id;
ALTER TABLE sessions RENAME COLUMN began TO created_at;
ALTER TABLE sessions RENAME COLUMN last_used TO last_used_at;
ALTER TABLE failed_logins RENAME COLUMN folded_name TO normalized_name;
ALTER TABLE failed_logins RENAME COLUMN address TO client_address;
ALTER TABLE failed_logins RENAME COLUMN at TO created_at;
ALTER TABLE clips RENAME COLUMN stage TO status;
ALTER TABLE clips RENAME COLUMN doubt TO label_error_score;
ALTER TABLE clips RENAME COLUMN flag TO privacy_flag;
ALTER TABLE frames RENAME COLUMN clip TO clip_id;
ALTER TABLE clip_attributes RENAME COLUMN clip TO clip_id;
ALTER TABLE attribute_counts RENAME COLUMN clips TO clip_count;
ALTER TABLE audit_log RENAME COLUMN at TO created_at;
ALTER TABLE audit_log RENAME COLUMN user TO user_id;
ALTER TABLE audit_log RENAME COLUMN why TO comment;
ALTER TABLE audit_log RENAME COLUMN vocabulary TO vocabulary_version;
ALTER TABLE audit_log RENAME COLUMN clip TO clip_id;
ALTER TABLE audit_log RENAME COLUMN before TO state_before;
ALTER TABLE audit_log RENAME COLUMN after TO state_after;
ALTER TABLE audit_log RENAME COLUMN suggestion_shown TO was_suggestion_shown;
ALTER TABLE audit_log RENAME COLUMN undoes TO undone_event_id;
ALTER TABLE blind_pairs RENAME COLUMN clip TO clip_id;
ALTER TABLE blind_pairs RENAME COLUMN first_pass TO first_annotation;
ALTER TABLE blind_pairs RENAME COLUMN second_pass TO second_annotation;
ALTER TABLE drafts RENAME COLUMN user TO user_id;
ALTER TABLE drafts RENAME COLUMN clip TO clip_id;
ALTER TABLE queue_cursors RENAME COLUMN user TO user_id;
ALTER TABLE queue_cursors RENAME COLUMN queue TO queue_name;
ALTER TABLE queue_cursors RENAME COLUMN clip TO clip_id;
ALTER TABLE queue_cursors RENAME COLUMN at TO updated_at;
ALTER TABLE assignments RENAME COLUMN duty TO assignment_type;
ALTER TABLE assignments RENAME COLUMN user TO user_id;
ALTER TABLE proposals RENAME COLUMN user TO user_id;
ALTER TABLE proposals RENAME COLUMN clip TO clip_id;
ALTER TABLE proposals RENAME COLUMN why TO comment;
ALTER TABLE suggestions RENAME COLUMN clip TO clip_id;
ALTER TABLE class_offsets RENAME COLUMN class TO class_index;
ALTER TABLE releases RENAME COLUMN at TO created_at;
ALTER TABLE releases RENAME COLUMN folder TO directory;
ALTER TABLE releases RENAME COLUMN sha256 TO manifest_sha256;
ALTER TABLE releases RENAME COLUMN card TO dataset_card;
ALTER TABLE release_clips RENAME COLUMN release TO release_number;
ALTER TABLE release_clips RENAME COLUMN clip TO clip_id;

CREATE TEMPORARY TABLE renamed_kinds (old_kind TEXT PRIMARY KEY, new_kind TEXT NOT NULL);
INSERT INTO renamed_kinds (old_kind, new_kind) VALUES
    ('unsure', 'unsure_user'),
    ('has triplets', 'has_triplets'),
    ('pair', 'step_task_pair'),
    ('backwards', 'backward_transition'),
    ('last', 'last_ordered_class'),
    ('checked backwards', 'acknowledged:backwards'),
    ('checked pair', 'acknowledged:pair'),
    ('checked rare', 'acknowledged:rare'),
    ('checked doubt', 'acknowledged:doubt');
UPDATE clip_attributes SET kind = new_kind FROM renamed_kinds WHERE kind = old_kind;
UPDATE attribute_counts SET kind = new_kind FROM renamed_kinds WHERE kind = old_kind;
DROP TABLE renamed_kinds;

UPDATE drafts SET draft = json_object(
    'clip_id', json_extract(draft, '$.clip'),
    'revision', json_extract(draft, '$.revision'),
    'labels', json_extract(draft, '$.labels'),
    'comment', json_extract(draft, '$.why')
);

CREATE INDEX clips_by_status ON clips (status);
CREATE INDEX clips_by_label_error_score ON clips (label_error_score);
CREATE INDEX clip_attributes_by_value ON clip_attributes (kind, value);
CREATE INDEX audit_log_by_clip ON audit_log (clip_id);
CREATE INDEX audit_log_by_user ON audit_log (user_id);
CREATE INDEX audit_log_by_undone_event ON audit_log (undone_event_id);
CREATE TRIGGER increment_attribute_count AFTER INSERT ON clip_attributes BEGIN
    INSERT INTO attribute_counts (kind, value, clip_count) VALUES (new.kind, new.value, 1)
    ON CONFLICT (kind, value) DO UPDATE SET clip_count = clip_count + 1;
END;
CREATE TRIGGER decrement_attribute_count AFTER DELETE ON clip_attributes BEGIN
    UPDATE attribute_counts SET clip_count = clip_count - 1
    WHERE kind = old.kind AND value = old.value;
END;
CREATE TRIGGER prevent_audit_log_update BEFORE UPDATE ON audit_log BEGIN
    SELECT RAISE(ABORT, 'audit_log is append-only');
END;
CREATE TRIGGER prevent_audit_log_delete BEFORE DELETE ON audit_log BEGIN
    SELECT RAISE(ABORT, 'audit_log is append-only');
END;
