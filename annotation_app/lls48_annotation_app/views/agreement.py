"""The Agreement page: inter-rater agreement on blind annotations."""

import streamlit as st

from lls48_annotation_app.domain.roles import User
from lls48_annotation_app.reports.agreement import (
    MIN_CLIPS_FOR_INTERVAL,
    Agreement,
    compute_agreements,
)
from lls48_annotation_app.storage.project import Project
from lls48_annotation_app.views.widgets import render_table


def render_page(project: Project, user: User) -> None:
    """Render the page for `user`."""
    st.subheader("Agreement between raters", anchor=False)
    with project.begin_read() as db:
        agreements = compute_agreements(db)
    if not agreements:
        st.info("No clip has been labelled twice, blind, yet. Only those count here.")
        return
    render_table([_format_row(agreement) for agreement in agreements], height="content")
    st.caption(
        "From blind labels only. 1 is perfect agreement, and 0 is what chance gives. Kappa is "
        "Cohen's; alpha is Krippendorff's, where two sets differ by their Jaccard distance. "
        f"Intervals resample clips, and need {MIN_CLIPS_FOR_INTERVAL} of them."
    )


def _format_row(agreement: Agreement) -> dict[str, object]:
    interval = agreement.confidence_interval
    return {
        "Raters": agreement.rater_names,
        "Level": agreement.level,
        "Clips": agreement.clip_count,
        "Identical frames": f"{agreement.identical_fraction:.0%}",
        "Statistic": agreement.statistic,
        "Value": "undefined" if agreement.value is None else f"{agreement.value:.2f}",
        "95% interval": interval and f"{interval[0]:.2f} to {interval[1]:.2f}",
    }
