"""Published scores x 100, as (F1@5, F1@M) on KP20k, Inspec, Krapivin, NUS and SemEval, from training on all of KP20k.

Chan et al. 2019 are quoted from the table `reported_scores.csv` in github.com/ygorg/thesis_workspace, and Swaminathan
et al.'s EMNLP 2020 version from the model card of bloomberg/KeyBART. Lancioni et al.'s tables were not at hand.
"""

Row = tuple[tuple[float, float] | None, ...]

SETS = {"kp20k": "KP20k", "inspec": "Inspec", "krapivin": "Krapivin", "nus": "NUS", "semeval": "SemEval"}
# Documents, present phrases and absent phrases, from the README of github.com/memray/OpenNMT-kpg-release.
PHRASE_COUNTS = {
    "kp20k": (19_987, 66_595, 38_586),
    "inspec": (500, 3_858, 1_055),
    "krapivin": (460, 1_485, 1_156),
    "nus": (211, 1_263, 1_198),
    "semeval": (100, 671, 836),
}
PUBLISHED: dict[str, dict[str, Row]] = {
    "present": {
        "catseq": ((29.1, 36.7), (22.5, 26.2), (26.9, 35.4), (32.3, 39.7), (24.2, 28.3)),
        "catseq-d": ((28.5, 36.3), (21.9, 26.3), (26.4, 34.9), (32.1, 39.4), (23.3, 27.4)),
        "catseq-corr": ((28.9, 36.5), (22.7, 26.9), (26.5, 34.9), (31.9, 39.0), (24.6, 29.0)),
        "catseq-tg": ((29.2, 36.6), (22.9, 27.0), (28.2, 36.6), (32.5, 39.3), (24.6, 29.0)),
        "catseq-2rf1": ((31.0, 38.3), (25.0, 30.0), (28.7, 36.2), (36.4, 42.6), (28.5, 32.7)),
        "catseq-d-2rf1": ((30.5, 37.9), (24.2, 29.2), (28.2, 36.0), (35.3, 41.9), (27.2, 31.6)),
        "catseq-corr-2rf1": ((30.8, 38.2), (24.0, 29.1), (28.6, 36.9), (34.9, 41.4), (27.8, 32.2)),
        "catseq-tg-2rf1": ((32.1, 38.6), (25.3, 30.1), (30.0, 36.9), (37.5, 43.3), (28.7, 32.9)),
        "swaminathan": ((30.3, 37.8), (25.8, 29.9), (28.8, 36.9), (34.8, 41.7), None),
    },
    "absent": {
        "catseq": ((1.5, 3.2), (0.4, 0.8), (1.8, 3.6), (1.6, 2.8), (2.0, 2.8)),
        "catseq-d": ((1.5, 3.1), (0.7, 1.1), (1.8, 3.7), (1.4, 2.4), (1.6, 2.4)),
        "catseq-corr": ((1.5, 3.2), (0.5, 0.9), (2.0, 3.8), (1.4, 2.4), (1.8, 2.6)),
        "catseq-tg": ((1.5, 3.2), (0.5, 1.1), (1.8, 3.4), (1.1, 1.8), (1.9, 2.7)),
        "catseq-2rf1": ((2.4, 4.7), (0.9, 1.7), (2.6, 4.6), (1.9, 3.1), (1.8, 2.7)),
        "catseq-d-2rf1": ((2.3, 4.6), (1.0, 2.1), (2.6, 4.8), (2.2, 3.7), (2.1, 3.0)),
        "catseq-corr-2rf1": ((2.2, 4.5), (1.0, 2.0), (2.2, 4.0), (2.2, 3.7), (2.1, 3.1)),
        "catseq-tg-2rf1": ((2.7, 5.0), (1.2, 2.1), (3.0, 5.3), (1.9, 3.1), (2.1, 3.0)),
        "swaminathan": ((3.2, 4.5), (1.3, 1.9), (4.2, 5.7), (2.6, 3.8), None),
    },
}
