"""Write the plain layout's tables for extracted clips, preserving manual edits to them."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from lls48.clipping.editable_table import EditableTable
from lls48.clipping.state import NEW_DIRECTORY_HINT, ClipManifest
from lls48.datasets.plain import (
    CARD_FILE,
    FRAME_TABLE_FILES,
    IMAGE_DIRECTORY,
    MANIFEST_FILE,
    PRIVACY_FLAGS_FILE,
)
from lls48.errors import InputError, OutputExistsError
from lls48.schema import Checksums, DatasetCard, Vocabulary
from lls48.tables import write_table
from lls48.utils.files import write_text
from lls48.utils.hashing import compute_file_checksum
from lls48.utils.serialization import read_record
from lls48.utils.text import get_natural_sort_key

FRAME_TABLE_FILE = FRAME_TABLE_FILES[0]
REASON_SEPARATOR = ", and "
_REQUIRED_COLUMNS = {FRAME_TABLE_FILE: ("image",), PRIVACY_FLAGS_FILE: ("segment", "reason")}


def check_extendable(root: Path) -> None:
    """Check that clips can be added to the tables in `root`.

    Raises:
        OutputExistsError: If the dataset has labels, or its frame table is not `frames.csv`.
        FileFormatError: If an existing table is malformed.
    """
    card_path = root / CARD_FILE
    if card_path.exists() and read_record(card_path, DatasetCard).vocabulary.levels:
        raise OutputExistsError(
            f"{root} has labels, which added clips would lack. Create a new dataset.",
            hint=NEW_DIRECTORY_HINT,
        )
    for file_name in FRAME_TABLE_FILES[1:]:
        if (root / file_name).exists():
            raise OutputExistsError(
                f"Clips cannot be added to {root / file_name}. Save it as {FRAME_TABLE_FILE} "
                "instead, or create a new dataset.",
                hint=NEW_DIRECTORY_HINT,
            )
    for file_name in _REQUIRED_COLUMNS:
        _read_existing_table(root, file_name)


def write_tables(
    root: Path, dataset_name: str, clips: Sequence[ClipManifest], *, are_adjacent: bool
) -> None:
    """Create or extend the frame table, the privacy flags, the dataset card and the checksums.

    Args:
        root: The dataset's directory.
        dataset_name: The name for a new dataset card. An existing card is unchanged.
        clips: All clips of the dataset.
        are_adjacent: Whether the clips have no gaps, so that each case is one segment.
    """
    clips = sorted(clips, key=lambda clip: get_natural_sort_key(clip.name))
    _write_frame_table(root, clips, are_adjacent=are_adjacent)
    _write_flag_table(root, {clip.name: clip.flag_reasons for clip in clips if clip.flag_reasons})
    if not (root / CARD_FILE).exists():
        card = DatasetCard(name=dataset_name, vocabulary=Vocabulary())
        write_text(root / CARD_FILE, card.model_dump_json(indent=1, exclude_none=True) + "\n")
    checksums = [file for clip in clips for file in (*clip.frames, clip.playable) if file]
    for file_name in (FRAME_TABLE_FILE, PRIVACY_FLAGS_FILE, CARD_FILE):
        checksums.append(compute_file_checksum(root, file_name))
    write_text(root / MANIFEST_FILE, Checksums(files=tuple(checksums)).model_dump_json())


def _read_existing_table(root: Path, file_name: str) -> EditableTable | None:
    path = root / file_name
    return EditableTable.read(path, _REQUIRED_COLUMNS[file_name]) if path.exists() else None


def _write_frame_table(root: Path, clips: Sequence[ClipManifest], *, are_adjacent: bool) -> None:
    rows: list[dict[str, Any]] = [
        {
            "image": frame.path.removeprefix(f"{IMAGE_DIRECTORY}/"),
            "case": clip.case,
            "segment": clip.case if are_adjacent else clip.name,
            "time": clip.start_second + frame_index,
            "source_time": clip.source_times[frame_index],
        }
        for clip in clips
        for frame_index, frame in enumerate(clip.frames)
    ]
    table = _read_existing_table(root, FRAME_TABLE_FILE)
    if table is None:
        write_table(root / FRAME_TABLE_FILE, pa.Table.from_pylist(rows))
        return

    if are_adjacent:  # lls48 0.1 wrote a separate segment for each adjacent clip.
        case_by_clip = {clip.name: clip.case for clip in clips}
        for row_index, segment in enumerate(table.get_column("segment")):
            if segment in case_by_clip:
                table.set_cell(row_index, "segment", case_by_clip[segment])
    # A frame that is in the manifest but not in the table was removed deliberately.
    existing_images = {image.replace("\\", "/") for image in table.get_column("image")}
    existing_images |= _read_manifest_images(root)
    for row in rows:
        if row["image"] not in existing_images:
            table.append_row(row)
    table.save()


def _read_manifest_images(root: Path) -> set[str]:
    try:
        files = read_record(root / MANIFEST_FILE, Checksums).files
    except (InputError, FileNotFoundError):
        return set()
    return {file.path.removeprefix(f"{IMAGE_DIRECTORY}/") for file in files}


def _write_flag_table(root: Path, reasons_by_clip: Mapping[str, tuple[str, ...]]) -> None:
    table = _read_existing_table(root, PRIVACY_FLAGS_FILE)
    if table is None:
        columns = {
            "segment": list(reasons_by_clip),
            "reason": [REASON_SEPARATOR.join(reasons) for reasons in reasons_by_clip.values()],
        }
        schema = pa.schema(dict.fromkeys(columns, pa.string()))
        write_table(root / PRIVACY_FLAGS_FILE, pa.table(columns, schema))
        return

    row_index_by_clip = {name: index for index, name in enumerate(table.get_column("segment"))}
    stored_texts = table.get_column("reason")
    for clip_name, reasons in reasons_by_clip.items():
        row_index = row_index_by_clip.get(clip_name)
        if row_index is None:
            table.append_row({"segment": clip_name, "reason": REASON_SEPARATOR.join(reasons)})
            continue
        stored_text = stored_texts[row_index]
        if new_reasons := [reason for reason in reasons if reason not in stored_text]:
            text = REASON_SEPARATOR.join(filter(None, (stored_text, *new_reasons)))
            table.set_cell(row_index, "reason", text)
    table.save()
