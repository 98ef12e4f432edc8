"""The Queues page: a link to each queue of `review/queues.py`, and to each video."""

import html

import streamlit as st

from lls48_annotation_app.domain.roles import User
from lls48_annotation_app.review.queues import Queue, count_queue_clips, list_queues
from lls48_annotation_app.storage.clips import load_first_clip_ids
from lls48_annotation_app.storage.project import Project

STYLE = """<style>
.queues { display: grid; grid-template-columns: repeat(auto-fill, minmax(17rem, 1fr)); gap: .7rem; }
.queues a { padding: .8rem 1rem; border-radius: 8px; background: #1b232e; color: inherit;
  text-decoration: none; }
.queues a:hover, .queues a:focus { background: #26313f; }
.queues a.empty { opacity: .55; }
.queues b { float: right; font-size: 1.3rem; line-height: 1.2; }
.queues small { display: block; margin-top: .3rem; color: #9aa5b5; }
.videos a { display: inline-block; margin: 0 1rem .3rem 0; }
</style>"""


def render_page(project: Project, user: User) -> None:
    """Render the page for `user`."""
    with project.begin_read() as db:
        queue_cards = "".join(
            _format_queue_card(queue, count_queue_clips(db, user, queue))
            for queue in list_queues(db, user)
        )
        first_clip_ids = load_first_clip_ids(db)
    st.subheader("Choose your work", anchor=False)
    st.html(f'{STYLE}<div class="queues">{queue_cards}</div>')
    st.subheader("Or go through one procedure", anchor=False)
    video_links = "".join(
        f'<a href="/?queue=all&amp;clip={clip_id}" target="_self">{html.escape(video)}</a>'
        for video, clip_id in first_clip_ids.items()
    )
    st.html(f'<div class="videos">{video_links}</div>')


def _format_queue_card(queue: Queue, clip_count: int) -> str:
    css_class = "" if clip_count else "empty"
    return (
        f'<a href="/?queue={queue.name}" target="_self" class="{css_class}">'
        f"<b>{clip_count:,}</b>"
        f"<strong>{html.escape(queue.title)}</strong>"
        f"<small>{html.escape(queue.description)}</small></a>"
    )
