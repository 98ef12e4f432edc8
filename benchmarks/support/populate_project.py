"""Accept all but a few of a project's clips. Arguments: PROJECT REMAINING_CLIP_COUNT."""

import sys

from lls48_annotation_app.auth import accounts
from lls48_annotation_app.domain.drafts import Draft
from lls48_annotation_app.domain.roles import CLI_USER
from lls48_annotation_app.review import decisions
from lls48_annotation_app.storage import clips
from lls48_annotation_app.storage.project import Project

if __name__ == "__main__":
    project = Project(sys.argv[1])
    reviewer = accounts.add_user(project, CLI_USER, "reviewer", "reviewer", "correct horse battery")
    with project.begin_write() as db:  # One transaction, since each would wait for the disk.
        for clip in clips.list_clips(db)[int(sys.argv[2]) :]:
            draft = Draft(clip_id=clip.id, revision=clip.revision, labels=clip.state.labels)
            decisions.apply_decision(db, reviewer, clip, "accept", draft, include_label_error=False)
