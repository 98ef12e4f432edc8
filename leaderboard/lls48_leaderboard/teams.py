"""Issue and check the teams' upload tokens. A board stores only their SHA-256."""

import secrets

from pydantic import TypeAdapter

from lls48.errors import ConfigurationError
from lls48.utils.hashing import hash_text
from lls48.utils.serialization import translate_validation_errors
from lls48_leaderboard.board import PRIVATE_DIRECTORY, Board, read_board_record, write_record
from lls48_leaderboard.schema import DisplayName, TeamRegistry

TEAMS_FILE = f"{PRIVATE_DIRECTORY}/teams.json"


def issue_token(board: Board, team: str) -> str:
    """Create a token for `team`, replacing its previous one. Team names are case-insensitive.

    Raises:
        ConfigurationError: If `team` is empty, too long or has control characters.
    """
    with translate_validation_errors(f"The team name {team!r}", ConfigurationError):
        team = TypeAdapter[str](DisplayName).validate_python(team)
    token = secrets.token_hex(24)
    with board.lock():
        token_hash_by_team = _read_token_hashes(board)
        matches = (name for name in token_hash_by_team if name.casefold() == team.casefold())
        token_hash_by_team[next(matches, team)] = hash_text(token)
        registry = TeamRegistry(token_hash_by_team=token_hash_by_team)
        write_record(board.directory / TEAMS_FILE, registry)
    return token


def authenticate_team(board: Board, token: str) -> str | None:
    """Return the name of the team that has `token`, or `None`."""
    team_by_token_hash = {digest: team for team, digest in _read_token_hashes(board).items()}
    return team_by_token_hash.get(hash_text(token))


def _read_token_hashes(board: Board) -> dict[str, str]:
    path = board.directory / TEAMS_FILE
    return read_board_record(path, TeamRegistry).token_hash_by_team if path.exists() else {}
