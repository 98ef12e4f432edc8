"""The experiments behind each row of the papers' tables."""

__lazy_modules__ = ["lls48_baselines.methods.presets"]

import re
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import partial

from lls48.data.dataset import Dataset
from lls48.datasets.catalog import (
    CHOLEC80,
    CHOLECT45,
    CHOLECT45_FOLDS_SPLIT,
    LLS48,
    load_cholec_actions,
)
from lls48.errors import ConfigurationError
from lls48.reporting.published_results import PublishedTable, load_published_tables
from lls48.schema import LevelName
from lls48_baselines.methods.presets import ARCHITECTURAL_STUDY_SCHEDULES


@dataclass(frozen=True)
class RowSpec:
    """One row: a method to train, an ensemble of other rows, or only published scores.

    Attributes:
        title: The row's title, unique within its table.
        method: The method to train, if any.
        overrides: The settings that the row varies.
        paper_overrides: Further settings, for the `paper` preset only.
        level: The label level.
        encoder_row: The title of the row whose encoder is this row's setting `features`.
        released_encoder: The name of the released weights that are its setting `features`.
        ensemble_members: The titles of the rows that this one averages.
        published_scores: The published percentages as printed, by metric name.
    """

    title: str
    method: str | None = None
    overrides: Mapping[str, object] = field(default_factory=dict)
    _: KW_ONLY
    paper_overrides: Mapping[str, object] = field(default_factory=dict)
    level: LevelName = "triplet"
    encoder_row: str = ""
    released_encoder: str = ""
    ensemble_members: tuple[str, ...] = ()
    published_scores: Mapping[str, str] = field(default_factory=dict)

    @property
    def encoder_name(self) -> str:
        """The row or the released weights that provide the encoder, or an empty string."""
        return self.encoder_row or self.released_encoder


@dataclass(frozen=True, kw_only=True)
class TableSpec:
    """A published table, adapted to one dataset.

    Attributes:
        name: One of `TABLE_NAMES`.
        title: What the table compares.
        rows: The rows. One that provides an encoder precedes those that use it.
        published_tables: The sources of the rows' published scores.
        seed_count: The number of seeds that each row is trained with.
        default_split: Replaces the dataset's default split.
    """

    name: str
    title: str
    rows: list[RowSpec]
    published_tables: list[PublishedTable]
    seed_count: int = 1
    default_split: str | None = None


_SPATIAL = "curconmix"
_PLUS = "curconmix-plus"
_PLUS_ROWS = [
    RowSpec("CurConMix-B+ (224)", _PLUS, {"backbone": "swin-b-224"}),
    RowSpec("CurConMix-B+ (384)", _PLUS, {"backbone": "swin-b-384"}),
    RowSpec("CurConMix-L+", _PLUS, {"backbone": "swin-l"}),
]
_COMPARISON_ROWS = [
    RowSpec("RDV", "rdv"),
    RowSpec("RiT", "rit"),
    RowSpec("TDN"),
    RowSpec("MT4MTL-KD", "mt4mtl-kd"),
    RowSpec("SelfD", "selfd"),
    RowSpec("SelfD ensemble", "selfd", {"members": "plain,large,phases"}),
    RowSpec("TERL-T", "terl", {"backbone": "swin-t"}),
    RowSpec("TERL-B (224)", "terl", {"backbone": "swin-b-224"}),
    RowSpec("TERL-B (384)", "terl", {"backbone": "swin_base_patch4_window12_384.ms_in22k"}),
    RowSpec("MEJO-B"),
    RowSpec("TOD-Large", "tod"),
    RowSpec("Zou et al."),
    RowSpec("CurConMix-T", _SPATIAL, {"backbone": "swin-t"}),
    RowSpec("CurConMix-B (224)", _SPATIAL, {"backbone": "swin-b-224"}),
    RowSpec("CurConMix-B (384)", _SPATIAL, {"backbone": "swin-b-384"}),
    RowSpec("CurConMix-L", _SPATIAL, {"backbone": "swin-l"}),
    *_PLUS_ROWS,
    RowSpec("CurConMix-Ens+", ensemble_members=tuple(row.title for row in _PLUS_ROWS)),
]
TAIL_FIGURE_ROWS = ("TERL-B (384)", "CurConMix-B+ (384)")
"""The rows of Table I that the paper's Figure 3 compares."""

_NO_FEATURE_MIXUP = {"pretrain.feature_mixup": 0}
_NO_MIXUP = _NO_FEATURE_MIXUP | {"input_mixup": 0}
_ABLATION_STRIDES = {"mrtt.strides": "4,5,6"}  # Table II's last row is Table V's for these strides.
_ABLATION_ROWS = [
    RowSpec("Self-distillation", _SPATIAL, _NO_MIXUP | {"pretrain.epochs": 0}),
    RowSpec("+ SupCon", _SPATIAL, {**_NO_MIXUP, "pretrain.curriculum": "ivt"}),
    RowSpec("+ curriculum", _SPATIAL, _NO_MIXUP),
    RowSpec("+ input mixup", _SPATIAL, _NO_FEATURE_MIXUP),
    RowSpec("+ feature mixup", _SPATIAL),
    RowSpec("+ MRTT, gamma only", _PLUS, {**_ABLATION_STRIDES, "mrtt.learn_beta": False}),
    RowSpec("+ MRTT, beta only", _PLUS, {**_ABLATION_STRIDES, "mrtt.learn_gamma": False}),
    RowSpec("+ MRTT, both", _PLUS, _ABLATION_STRIDES),
]
_CURRICULUM_ROWS = [
    RowSpec(order.upper().replace(",", " > "), _SPATIAL, {"pretrain.curriculum": order})
    for order in ("i,iv,ivt", "i,it,ivt", "v,iv,ivt", "v,vt,ivt", "t,vt,ivt", "t,it,ivt")
]
_MIXUP_ALPHAS = [(0.1, 0.4), (0.2, 0.4), (0.3, 0.4), (0.4, 0.1), (0.4, 0.2), (0.4, 0.3), (0.4, 0.4)]
_MIXUP_ROWS = [
    RowSpec(
        f"Feature {feature_alpha}, input {input_alpha}",
        _SPATIAL,
        {"pretrain.feature_mixup": feature_alpha, "input_mixup": input_alpha},
    )
    for feature_alpha, input_alpha in _MIXUP_ALPHAS
]
_STRIDE_ROWS = [
    RowSpec(f"Strides {strides}", _PLUS, {"mrtt.strides": strides})
    for strides in ("2,3,4", "4,5,6", "4,5,6,7", "4,6,9", "7,8,9,10", "2,3,4,5,6,7,8,9,10")
]
_TRIPLET_TABLES = {
    "I": ("methods compared", _COMPARISON_ROWS),
    "II": ("the components of CurConMix+", _ABLATION_ROWS),
    "III": ("the order of the curriculum", _CURRICULUM_ROWS),
    "IV": ("mixup's alphas", _MIXUP_ROWS),
    "V": ("MRTT's strides", _STRIDE_ROWS),
}
_TRANSFER_TABLE = "VI"
_TRANSFER_METHODS = {"TeCNO": "tecno", "Not End-to-End": "nete", "Trans-SVNet": "trans-svnet"}
_STUDY_TABLE = "architectures"
TABLE_NAMES = (*_TRIPLET_TABLES, _TRANSFER_TABLE, _STUDY_TABLE)
_NAMES_BY_ALIAS = (
    {name.lower(): name for name in TABLE_NAMES}
    | {str(number): name for number, name in enumerate([*_TRIPLET_TABLES, _TRANSFER_TABLE], 1)}
    | dict.fromkeys(("3x3", "3×3", "study"), _STUDY_TABLE)
)


def build_table_spec(name: str, dataset: Dataset | None) -> TableSpec:
    """Build a table's rows, with the published scores for the most similar dataset.

    Args:
        name: One of `TABLE_NAMES` in any letter case. `2` and `table-ii` also mean Table II.
        dataset: The dataset to train on, or None to list the rows for the paper's own dataset.

    Raises:
        ConfigurationError: If `name` is unknown, or `dataset` lacks the table's levels.
    """
    alias = re.sub(r"^table[\s_-]*", "", name.strip().lower())
    if alias not in _NAMES_BY_ALIAS:
        raise ConfigurationError(f"Unknown table {name!r}. Choose from: {', '.join(TABLE_NAMES)}.")
    table_name = _NAMES_BY_ALIAS[alias]
    if table_name in _TRIPLET_TABLES:
        return _build_triplet_table(table_name, dataset)
    all_levels: tuple[LevelName, ...] = dataset.vocabulary.levels if dataset else ("step", "task")
    workflow_levels: list[LevelName] = [level for level in all_levels if level != "triplet"]
    if not workflow_levels:
        raise ConfigurationError(
            f"Table {table_name} needs a dataset with phases, steps or tasks.", hint="Check --data."
        )
    if table_name == _TRANSFER_TABLE:
        return _build_transfer_table(workflow_levels, dataset)
    return _build_study_table(workflow_levels[0], dataset)


def _find_published_tables(table_name: str, dataset_name: str) -> list[PublishedTable]:
    return [
        table
        for table in load_published_tables()
        if table.table == table_name and table.dataset == dataset_name
    ]


def _add_published_scores(
    row: RowSpec, published: PublishedTable, published_title: str | None = None
) -> RowSpec:
    """The metrics of a published workflow level are renamed for the row's level."""
    metric_names = [re.sub(f"^{published.level}", row.level, name) for name in published.metrics]
    scores = published.rows.get(published_title or row.title, [""] * len(metric_names))
    return replace(row, published_scores=dict(zip(metric_names, scores, strict=True)))


def _build_triplet_table(name: str, dataset: Dataset | None) -> TableSpec:
    is_cholec = dataset is not None and dataset.actions.has_same_triplets(load_cholec_actions())
    lls48_tables = [] if is_cholec else _find_published_tables(name, LLS48.name)
    (published,) = lls48_tables or _find_published_tables(name, CHOLECT45.name)
    title, all_rows = _TRIPLET_TABLES[name]
    rows = [
        _add_published_scores(row, published)
        for row in all_rows
        if row.method or row.title in published.rows
    ]
    return TableSpec(name=name, title=title, rows=rows, published_tables=[published])


def _build_transfer_table(levels: list[LevelName], dataset: Dataset | None) -> TableSpec:
    published_by_level = {
        table.level: table
        for dataset_name in (CHOLEC80.name, LLS48.name)
        for table in _find_published_tables(_TRANSFER_TABLE, dataset_name)
    }
    rows = []
    if dataset is None or dataset.vocabulary.actions:
        rows.append(RowSpec("CurConMix", _SPATIAL, published_scores={"ap_ivt": ""}))
        create_transfer_row = partial(RowSpec, encoder_row="CurConMix")
        backbone = "swin-b-224"
    else:
        create_transfer_row = partial(RowSpec, released_encoder="cholect45-spatial-l224")
        backbone = "swin-l"
    for level in levels:
        published = published_by_level[level]
        backbone_row = RowSpec(
            f"{level.title()}: backbone",
            "finetune",
            paper_overrides={"backbone": backbone},
            level=level,
        )
        rows.append(_add_published_scores(backbone_row, published))
        row_factories = {
            "supervised": partial(RowSpec, encoder_row=backbone_row.title),
            "CurConMix": create_transfer_row,
        }
        for encoder_title, create_row in row_factories.items():
            for method_title, method in _TRANSFER_METHODS.items():
                published_title = f"{method_title}, {encoder_title}"
                row = create_row(f"{level.title()}: {published_title}", method, level=level)
                rows.append(_add_published_scores(row, published, published_title))
    is_cholec80 = dataset is not None and dataset.name == CHOLEC80.name
    return TableSpec(
        name=_TRANSFER_TABLE,
        title="transfer to steps, tasks and phases",
        rows=rows,
        published_tables=[published_by_level[level] for level in levels],
        default_split=CHOLECT45_FOLDS_SPLIT if is_cholec80 else None,
    )


def _build_study_table(level: LevelName, dataset: Dataset | None) -> TableSpec:
    single_label_table, multi_label_table = (
        table for table in load_published_tables() if table.table == _STUDY_TABLE
    )
    is_multi_label = dataset is not None and dataset.vocabulary.is_multi_label(level)
    published = multi_label_table if is_multi_label else single_label_table
    level = level if dataset else "phase"
    schedule = ARCHITECTURAL_STUDY_SCHEDULES["train"].to_flat_dict()
    paper_overrides = {f"train.{key}": value for key, value in schedule.items()}
    rows = []
    for backbone in ("ResNet-50", "Swin-T", "X3D-M"):
        overrides = {"backbone": backbone.lower()}
        rows.append(
            RowSpec(backbone, "finetune", overrides, paper_overrides=paper_overrides, level=level)
        )
        rows += [
            RowSpec(f"{backbone} + {method.upper()}", method, level=level, encoder_row=backbone)
            for method in ("gru", "tcn")
        ]
    return TableSpec(
        name=_STUDY_TABLE,
        title="backbones and temporal models",
        rows=[_add_published_scores(row, published) for row in rows],
        published_tables=[published],
        seed_count=3,
    )
