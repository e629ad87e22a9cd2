"""Recognise a table of choices, in which each answer to a question is a setting, such as `colour=red`.

Answers to one question exclude each other. A null model that forgot this would find a pattern in any survey.
"""

from __future__ import annotations

import numpy as np

from relstore._util.arrays import Array
from relstore.network.relation import Relation

_MOST_ANSWERS = 20  # for the average question; a sparser table is not searched
_LEAST_ANSWERED = 0.5  # rare settings may well share no object by chance


def questions_of(relation: Relation) -> Array | None:
    """The question of each setting, or None unless most ties are choices. A question is a run of settings
    of which no object has two, and most have one."""
    height, width = relation.shape
    if relation.matrix.nnz * _MOST_ANSWERS < height * width:
        return None
    by_setting = relation.rows_of(relation.column_mode)
    questions, last_answered, question = np.zeros(width, np.int64), np.full(height, -1), 0
    for setting, objects in enumerate(np.split(by_setting.indices, by_setting.indptr[1:-1])):
        question += bool((last_answered[objects] == question).any())
        questions[setting] = last_answered[objects] = question
    ties = np.bincount(questions, np.diff(by_setting.indptr))
    are_choices = (np.bincount(questions) > 1) & (ties >= _LEAST_ANSWERED * height)
    return questions if ties[are_choices].sum() > ties.sum() / 2 and question > 0 else None
