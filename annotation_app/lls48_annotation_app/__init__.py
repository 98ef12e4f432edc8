"""The review app, in which surgeons label clips, adjudicate disagreements and export releases.

The subpackages, from the highest layer to the lowest:

- `server`, `demo`: entry points.
- `views`: Streamlit pages. `api`: HTTP routes, and the clip screen's JavaScript in `static/`.
- `auth`: accounts and sessions. `review`: decisions, queues, assignments and proposals.
  `exchange`: imports, exports and backups. `reports`: progress and inter-rater agreement.
- `storage`: the SQLite database, its schema and its migrations.
- `domain`: labels, roles and the clip state machine, without SQL or HTTP.

To add a review queue, see `review/queues.py`. To add a page, see `views/navigation.py`. To change
the database schema, see `storage/migrations.py`.
"""
