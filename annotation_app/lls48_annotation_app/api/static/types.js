// Types of the JSON that api/serializers.py sends and api/review_routes.py accepts.
// Only the type checker reads this file.

/**
 * @typedef {number[] | null} FrameLabel
 *   Sorted class indices of one frame at one level. `null` is missing, and `[]` is "no action".
 * @typedef {Record<string, FrameLabel[]>} ClipLabels Level name to one label per frame.
 * @typedef {[sortKey: number, clipId: number]} QueueCursor
 * @typedef {"accept" | "unsure" | "return" | "hide"} Choice The button that the user pressed.
 * @typedef {"submit" | "finalise" | "adjudicate" | "confirm" | "amend" | "unsure" | "return"
 *   | "reopen" | "hide"} Action The state transition that a choice resolves to.
 */

/**
 * @typedef {object} Level
 * @property {string} name
 * @property {string[]} class_names
 * @property {boolean} is_multi_label
 */

/**
 * @typedef {object} Vocabulary
 * @property {number} version
 * @property {Level[]} levels
 * @property {Record<string, string[]>} triplet_components Instrument, verb and target names.
 */

/**
 * @typedef {object} Draft
 * @property {number} clip_id
 * @property {number} revision The clip revision that the draft is based on.
 * @property {ClipLabels} labels
 * @property {string} comment
 */

/**
 * @typedef {object} LabelVersion
 * @property {string} title
 * @property {ClipLabels} labels
 */

/**
 * @typedef {object} AuditEvent
 * @property {string} created_at
 * @property {string} user_name
 * @property {string} action
 * @property {string} comment
 */

/**
 * @typedef {object} NeighborClip
 * @property {number} id
 * @property {string} name
 * @property {number} thumbnail_frame_id
 * @property {ClipLabels} labels
 */

/**
 * @typedef {[classIndex: number | null, clipCount: number]} TimelineSegment
 */

/**
 * @typedef {object} Timeline
 * @property {number} first_clip_id
 * @property {number} clip_count
 * @property {Record<string, TimelineSegment[]>} levels
 */

/**
 * @typedef {object} Clip
 * @property {number} id
 * @property {string} name
 * @property {number} revision
 * @property {QueueCursor} cursor
 * @property {string} status
 * @property {string} status_title
 * @property {{id: number, time: number}[]} frames
 * @property {ClipLabels} labels
 * @property {(Draft & {is_stale: boolean}) | null} draft
 * @property {Action | null} accept_action `null` if the clip is read-only for this user.
 * @property {boolean} can_return
 * @property {LabelVersion[]} versions
 * @property {Record<string, FrameLabel> | null} suggestion The model's label for each level.
 * @property {string[]} reasons Why the clip needs attention.
 * @property {boolean} has_video
 * @property {AuditEvent[]} events
 * @property {[previous: NeighborClip | null, next: NeighborClip | null]} neighbors
 * @property {Timeline} timeline
 * @property {number[]} prefetch_frame_ids
 */

/**
 * @typedef {object} QueueSummary
 * @property {string} name
 * @property {string} title
 * @property {number} clip_count
 */

/**
 * @typedef {object} View
 * @property {number} vocabulary_version
 * @property {number} user_id
 * @property {QueueSummary} queue
 * @property {QueueSummary[]} other_queues Empty unless `clip` is `null`.
 * @property {Clip | null} clip `null` at the end of the queue.
 * @property {Action} [completed_action] Set in the response to a stored decision.
 */

export {};
