"""Reads DRN, the format in which the model checker Storm writes a model state by state.

state 0 [1, 0] init       its rewards, one for each reward model, and then its labels
    action north [0, 2]   the action's rewards
        1 : 0.9           a next state and its probability
"""

import re
from collections import defaultdict
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from rlx.instances.assembly import Edges, check_signals, packed
from rlx.instances.draft import REWARD, Draft
from rlx.instances.numbering import Catalogue, label_text, numbered, ranked
from rlx.instances.readers.reading import Reading
from rlx.instances.readers.streams import whole_lines
from rlx.instances.readers.words import Words
from rlx.solvers.mdp.dynamics import check_size
from rlx.solvers.mdp.labels import Labels
from rlx.solvers.support.arrays import Bools, Floats, Ints
from rlx.solvers.support.errors import InputError, quoted

MOST_NAMES = 256
"""Of reward models, and of labels: each becomes a signal."""
MOST_SIGNAL_ENTRIES = 200_000_000

_TYPES = ("MDP", "DTMC")
_START, _UNNAMED_ACTION = "init", "__NOLABEL__"
_LABEL = re.compile(r'"([^"]*)"|(\S+)')
_STATE, _ACTION, _COMMENT = b"sa/"


def read_drn(path: Path, _: Reading) -> Draft:
    pieces = whole_lines(path)
    head, *found = re.split(rb"(?m)^@model\s*?\n", next(pieces, b""), maxsplit=1)
    if not found:
        raise InputError("It is no DRN file: its line @model is missing.")
    header = _sections(label_text(head))
    body = _Body(_reward_names(header), head.count(b"\n") + 1)
    for text in filter(None, chain(found, pieces)):
        body.add(Words(text))
    for section, count in (("nr_states", body.state_count), ("nr_choices", body.pair_count)):
        if header.get(section, "").strip() not in ("", str(count)):
            raise InputError(
                f"Its @{section} is {quoted(header[section].strip())}, but it lists {count:,}. "
                "Was it cut short?"
            )
    return body.draft()


def _sections(head: str) -> dict[str, str]:
    """Each section's text, which follows its name after a colon or on the next line."""
    found = re.findall(r"(?m)^\ufeff?@(\w+)(?::|[ \r]*\n)((?!@)[^\r\n]*)", head)
    header: dict[str, str] = dict(found)
    if (kind := header.get("type", "").strip()).upper() not in _TYPES:
        raise InputError(f"Its type is {quoted(kind)}; rlx reads the types MDP and DTMC.")
    if header.get("parameters", "").strip() or "interval" in header.get("value_type", ""):
        raise InputError("Its probabilities are parameters or intervals; rlx needs numbers.")
    return header


def _reward_names(header: dict[str, str]) -> list[str]:
    """Storm ends each name with a space, and one of the names may be empty."""
    line = header.get("reward_models", "")
    given = line.removesuffix(" ").split(" ") if line else []
    names = [name or REWARD for at, name in enumerate(given) if name or at == given.index("")]
    if len(set(names)) < len(names) or len(names) > MOST_NAMES:
        raise InputError(f"It needs at most {MOST_NAMES} reward models, with a name each.")
    return names


class _Body:
    """Collects the columns of the states, of their pairs, and of the pairs' edges."""

    def __init__(self, reward_names: list[str], line: int) -> None:
        self._reward_names, self._line = reward_names, line
        self.state_count = self.pair_count = self._edge_count = 0
        self._parts: defaultdict[str, list[Any]] = defaultdict(list)
        self._names, self._labellings = Catalogue(), Catalogue()

    def add(self, words: Words) -> None:
        is_state, is_action = words.initial == _STATE, words.initial == _ACTION
        is_edge = ~(is_state | is_action | (words.initial == _COMMENT)) & (words.count > 0)
        states, actions, edges = map(np.flatnonzero, (is_state, is_action, is_edge))
        self._add_states(words, states)
        self._add_actions(words, actions)
        self._add_edges(words, edges)
        self._parts["state line"].append(states + self._line + 1)
        self._parts["action line"].append(actions + self._line + 1)
        self._parts["edge line"].append(edges + self._line + 1)
        self._line += len(words.first)
        self.state_count += len(states)
        self.pair_count += len(actions)
        self._edge_count += len(edges)
        check_size(self.state_count, max(self.pair_count, self._edge_count))
        self._check_entries(len(self._reward_names))

    def draft(self) -> Draft:
        if not self._edge_count:
            raise InputError("This model has no transitions.")
        columns = {name: np.concatenate(self._parts.pop(name), -1) for name in list(self._parts)}
        state, pair = _owners(*(columns[f"{kind} line"] for kind in ("state", "action", "edge")))
        source, target, lines = state[pair], columns["target"], columns["edge line"]
        for edge in np.flatnonzero(target >= self.state_count)[:1]:
            raise InputError(f"Line {lines[edge]}: there is no state {target[edge]}.")
        groups = self._groups(columns["labelled"], columns["labelling"])
        self._check_entries(len(self._reward_names) + len(groups))
        rewards = columns["state reward"][:, state] + columns["action reward"]
        signals = {name: it[pair] for name, it in zip(self._reward_names, rewards, strict=True)}
        left_out = {}
        for name in sorted(groups.keys() - {_START}):
            inside = np.zeros(self.state_count, dtype=bool)
            inside[groups[name]] = True
            if name in signals:
                signals[f"{name}.reward"] = signals.pop(name)
                left_out[name] = f"say {name}.reward for the reward or {name}.label for the label"
            entering = (inside[target] & ~inside[source]).astype(float)
            signals[f"{name}.label" if name in left_out else name] = entering
        actions, action = self._actions(columns["action"], state)
        states = Labels.numbered(self.state_count)
        edges = Edges(
            states, actions, source, action[pair], target, columns["probability"], signals, lines
        )
        start = None
        if _START in groups:
            start = np.bincount(groups[_START], minlength=len(states)) / len(groups[_START])
        check_signals(edges)
        return replace(packed(edges), groups=groups, start=start, left_out=left_out)

    def _add_states(self, words: Words, lines: Ints) -> None:
        self._require(words.count[lines] > 1, lines, "state NUMBER")
        numbers = self.state_count + np.arange(len(lines))
        in_order = words.spans(words.first[lines] + 1).wholes() == numbers
        self._require(in_order, lines, "the states in order, numbered from 0")
        used = self._add_rewards("state reward", words, lines)
        labelled = np.flatnonzero(words.count[lines] > used)
        first = words.first[lines[labelled]]
        rests = words.spans(first + used[labelled], first + words.count[lines[labelled]]).texts()
        self._parts["labelled"].append(numbers[labelled])
        self._parts["labelling"].append(self._labellings.enter(rests))

    def _add_actions(self, words: Words, lines: Ints) -> None:
        """A name that is a whole number is its own code, and the others' codes are negative."""
        self._require(words.count[lines] > 1, lines, "action NAME")
        used = self._add_rewards("action reward", words, lines)
        self._require(words.count[lines] == used, lines, "action NAME [REWARDS]")
        names = words.spans(words.first[lines] + 1)
        codes = names.wholes()
        codes[codes < 0] = ~self._names.enter(names.where(codes < 0).texts())
        self._parts["action"].append(codes)

    def _add_edges(self, words: Words, lines: Ints) -> None:
        form = "STATE : PROBABILITY"
        self._require(words.count[lines] == 2, lines, form)
        first = words.first[lines]
        target, chance = words.spans(first).wholes(), words.numbers(first + 1)
        self._require((target >= 0) & ~np.isnan(chance), lines, form)
        self._parts["target"].append(target)
        self._parts["probability"].append(chance)

    def _add_rewards(self, column: str, words: Words, lines: Ints) -> Ints:
        """Reads the brackets that follow a line's second word. Gives the words used so far."""
        count = len(self._reward_names)
        first = words.first[lines] + 2
        given = words.follow(first, b"[")
        form = f"{count} number{'s' * (count != 1)} in brackets, one for each reward model"
        self._require(~given | ((words.count[lines] >= 2 + count) & (count > 0)), lines, form)
        rewards: Floats = np.zeros((count, len(lines)))
        for place, row in enumerate(rewards):
            row[given] = words.numbers(first[given] + place)
            self._require(~np.isnan(row), lines, form)
        self._parts[column].append(rewards)
        used: Ints = 2 + count * given
        return used

    def _require(self, met: Bools, lines: Ints, expected: str) -> None:
        if not met.all():
            raise InputError(f"Line {self._line + lines[met.argmin()] + 1}: expected {expected}.")

    def _check_entries(self, signal_count: int) -> None:
        if signal_count * max(self._edge_count, self.pair_count) > MOST_SIGNAL_ENTRIES:
            raise InputError(
                f"Its transitions times its rewards and labels are over {MOST_SIGNAL_ENTRIES:,}, "
                "which is the limit."
            )

    def _groups(self, labelled: Ints, labelling: Ints) -> dict[str, Ints]:
        """The states of each label, from the distinct lists of labels that states have."""
        holders = defaultdict(list)
        for text, code in self._labellings.codes.items():
            for in_quotes, bare in _LABEL.findall(label_text(text)):
                if "]" in bare:
                    raise InputError("A state has more rewards than there are reward models.")
                holders[in_quotes or bare].append(code)
            if len(holders) > MOST_NAMES:
                raise InputError(f"It has more than {MOST_NAMES} labels, which is the limit.")
        return {name: labelled[np.isin(labelling, codes)] for name, codes in holders.items()}

    def _actions(self, codes: Ints, state: Ints) -> tuple[Labels, Ints]:
        """The labels and each pair's index into them. An action without a name is labelled with
        its place in its state, and namesakes there are told apart by it."""
        if not self._names.codes:
            labels, (action,) = numbered(codes)
            return labels, action
        names = list(map(label_text, self._names.codes))
        distinct, name = np.unique(codes, return_inverse=True)
        texts = [names[~code] if code < 0 else str(code) for code in distinct.tolist()]
        keys = state * len(texts) + name
        _, key, counts = np.unique(keys, return_inverse=True, return_counts=True)
        needs_place = (counts[key] > 1) | (np.array(texts) == _UNNAMED_ACTION)[name]
        place = np.where(needs_place, np.arange(len(state)) - np.searchsorted(state, state), -1)

        def label(key: int) -> str:
            at, which = divmod(key, len(texts))
            text = texts[which] if at < 0 else f"{texts[which]} {at}"
            return text.removeprefix(f"{_UNNAMED_ACTION} ")

        keys, key = np.unique(place * len(texts) + name, return_inverse=True)
        labels, rank = ranked(list(map(label, keys.tolist())))
        return labels, rank[key]


def _owners(states: Ints, actions: Ints, edges: Ints) -> tuple[Ints, Ints]:
    """Each pair's state and each edge's pair, from the numbers of their lines."""
    firsts = np.searchsorted(actions, states)
    if not len(states) or not len(actions) or firsts[0] or edges[0] < actions[0]:
        raise InputError("Its first lines after @model must be a state and then an action.")
    sizes = np.diff(np.searchsorted(edges, actions), append=len(edges))
    for pair in np.flatnonzero(sizes == 0)[:1]:
        raise InputError(f"Line {actions[pair]}: this action leads nowhere.")
    state = np.repeat(np.arange(len(states)), np.diff(firsts, append=len(actions)))
    pair = np.repeat(np.arange(len(actions)), sizes)
    last = edges[np.cumsum(sizes) - 1]
    for stray in last[last > np.append(states[1:], edges[-1])[state]][:1]:
        raise InputError(f"Line {stray}: expected an action before this transition.")
    return state, pair
