"""Drive a review project from a test, directly or over HTTP."""

from http import HTTPStatus

import requests

from lls48_annotation_app.api.serializers import serialize_view
from lls48_annotation_app.auth import accounts
from lls48_annotation_app.domain.drafts import Draft
from lls48_annotation_app.domain.roles import CLI_USER
from lls48_annotation_app.review import decisions
from lls48_annotation_app.review.queue_navigation import find_next_clips
from lls48_annotation_app.review.queues import QUEUES
from lls48_annotation_app.storage import audit_log, clips
from lls48_annotation_app.storage.users import load_users

PASSWORD = "correct horse battery"
DEFAULT_ROLES = {
    "ann": "annotator",
    "bo": "annotator",
    "rae": "reviewer",
    "sam": "reviewer",
    "admin": "administrator",
}


class ProjectDriver:
    """Acts on a project as any of its users, without a server.

    Args:
        project: The project.
        roles: The accounts to add, as name to role. Each has the password `PASSWORD`.
    """

    def __init__(self, project, roles=DEFAULT_ROLES):
        self.project = project
        for name, role in roles.items():
            accounts.add_user(project, CLI_USER, name, role, PASSWORD)
        with project.begin_read() as db:
            self.users = {user.name: user for user in load_users(db).values()}

    def load_clip(self, clip_id):
        with self.project.begin_read() as db:
            return clips.load_clip(db, clip_id)

    def list_clip_actions(self):
        """Return the action of every audit event that concerns a clip, oldest first."""
        with self.project.begin_read() as db:
            query = "SELECT action FROM audit_log WHERE clip_id IS NOT NULL ORDER BY id"
            return db.fetch_column(query)

    def list_events(self, viewer_name="admin", **filters):
        with self.project.begin_read() as db:
            return audit_log.list_events(db, self.users[viewer_name], **filters)

    def list_queue(self, user_name, queue_name):
        """Return the IDs of all clips that a queue holds for a user."""
        with self.project.begin_read() as db:
            return find_next_clips(db, self.users[user_name], QUEUES[queue_name], None, limit=1000)

    def get_clip_view(self, user_name, clip_id, queue_name="all"):
        """Return the JSON of a clip that the user's browser would receive."""
        with self.project.begin_read() as db:
            return serialize_view(db, self.users[user_name], QUEUES[queue_name], clip_id)["clip"]

    def create_draft(self, clip_id, comment="", **classes):
        """Return a draft in which every frame has `classes`: level to class index or indices."""
        clip = self.load_clip(clip_id)
        labels = dict(clip.state.labels)
        for level, indices in classes.items():
            frame_label = tuple(indices) if isinstance(indices, list) else (indices,)
            labels[level] = (frame_label,) * len(labels[level])
        return Draft(clip_id=clip_id, revision=clip.revision, labels=labels, comment=comment)

    def decide(self, user_name, clip_id, choice="accept", comment="", **classes):
        """Submit a decision on `create_draft(...)`, and return its action."""
        draft = self.create_draft(clip_id, comment, **classes)
        return decisions.submit_decision(self.project, self.users[user_name], choice, draft)


def create_authenticated_session(url, user_name):
    """Return a `requests.Session` that is signed in to the server at `url`."""
    session = requests.Session()
    session.trust_env = False
    form = {"name": user_name, "password": PASSWORD}
    response = session.post(f"{url}/sign-in", form, allow_redirects=False)
    assert response.status_code == HTTPStatus.SEE_OTHER
    return session
