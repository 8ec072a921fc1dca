"""Reads DRN, the format in which the model checker Storm writes a model state by state.

state 0 [1, 0] init       its rewards, one for each reward model, and then its labels
//[x=1 & y=2]             its name, if Storm was asked to keep the values of the variables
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

from rlx.instances.assembly import Edges, assemble_plain, check_signals
from rlx.instances.draft import REWARD, Draft
from rlx.instances.numbering import Catalogue, common_keys, label_text, numbered, ranked
from rlx.instances.readers.reading import Reading
from rlx.instances.readers.spans import Words, fraction
from rlx.instances.readers.streams import whole_lines
from rlx.solvers.mdp.dynamics import check_size
from rlx.solvers.mdp.labels import Labels
from rlx.solvers.support.arrays import Bools, Floats, Ints
from rlx.solvers.support.errors import InputError, quoted

MOST_NAMES = 256
"""The limit on reward models, and on labels, since each becomes a signal."""
MOST_SIGNAL_ENTRIES = 200_000_000
"""The limit on transitions times signals. That many floats take 1.6 GB."""

_TYPES = ("MDP", "DTMC")
_START, _UNNAMED_ACTION = "init", "__NOLABEL__"
_LABEL = re.compile(r'"([^"]*)"|(\S+)')
_STATE, _ACTION, _COMMENT = b"sa/"
"""The first letters of the kinds of line. Any other line is a transition."""
_ACTION_NAME = rb"\s*action\s+((?:[^\[\]]|\[[^\[\]]*\])+?)"
_ACTION_LINES = (
    re.compile(_ACTION_NAME + rb"()\s*"),
    re.compile(_ACTION_NAME + rb"\s+\[([^\[\]]*)\]\s*"),
)
"""Without reward models, and with them."""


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
    """The names of the reward models. Storm ends each with a space, and one may be empty."""
    line = header.get("reward_models", "")
    given = line.removesuffix(" ").split(" ") if line else []
    names = [name or REWARD for at, name in enumerate(given) if name or at == given.index("")]
    if len(set(names)) < len(names) or len(names) > MOST_NAMES:
        raise InputError(f"It needs at most {MOST_NAMES} reward models, with a name each.")
    return names


class _Body:
    """Collects the columns of the states, of their pairs, and of the pairs' edges."""

    def __init__(self, reward_names: list[str], line: int) -> None:
        """The body begins after `line`."""
        self._reward_names, self._line = reward_names, line
        self.state_count = self.pair_count = self._edge_count = 0
        self._parts: defaultdict[str, list[Any]] = defaultdict(list)
        self._action_names, self._label_lists = Catalogue(), Catalogue()
        self._state_names: list[bytes] = []
        self._last_kind = 0

    def add(self, words: Words) -> None:
        """Reads the next lines."""
        kinds = words.initial
        is_state, is_action, is_comment = kinds == _STATE, kinds == _ACTION, kinds == _COMMENT
        is_edge = ~(is_state | is_action | is_comment) & (words.count > 0)
        states, actions, edges = map(np.flatnonzero, (is_state, is_action, is_edge))
        self._add_states(words, states)
        self._add_actions(words, actions)
        self._add_edges(words, edges)
        if is_comment.any():
            follows_state = np.append(self._last_kind == _STATE, is_state[:-1])
            self._state_names += words.lines(np.flatnonzero(is_comment & follows_state))
        # Counting the lines of a kind gives each line the number of the last such one before it.
        state_of = np.cumsum(is_state, dtype=np.int32) + (self.state_count - 1)
        pair_of = np.cumsum(is_action, dtype=np.int32) + (self.pair_count - 1)
        self._parts["pair's state"].append(state_of.take(actions))
        self._parts["edge's state"].append(state_of.take(edges))
        self._parts["edge's pair"].append(pair_of.take(edges))
        self._parts["action line"].append(actions + (self._line + 1))
        self._parts["edge line"].append(edges + (self._line + 1))
        self._line, self._last_kind = self._line + len(kinds), kinds[-1]
        self.state_count += len(states)
        self.pair_count += len(actions)
        self._edge_count += len(edges)
        check_size(self.state_count, max(self.pair_count, self._edge_count))
        self._check_entries(len(self._reward_names))

    def draft(self) -> Draft:
        if not self._edge_count:
            raise InputError("This model has no transitions.")
        columns = {name: np.concatenate(self._parts.pop(name), -1) for name in list(self._parts)}
        state, source, pair = (
            columns[it].astype(np.intp) for it in ("pair's state", "edge's state", "edge's pair")
        )
        target, lines = columns["target"], columns["edge line"]
        if not len(state) or state[0] < 0 or pair[0] < 0:
            raise InputError("Its first lines after @model must be a state and then an action.")
        for at in np.flatnonzero(np.bincount(pair, minlength=len(state)) == 0)[:1]:
            raise InputError(f"Line {columns['action line'][at]}: this action leads nowhere.")
        for edge in np.flatnonzero(state.take(pair) != source)[:1]:
            raise InputError(f"Line {lines[edge]}: expected an action before this transition.")
        for edge in np.flatnonzero(target >= self.state_count)[:1]:
            raise InputError(f"Line {lines[edge]}: there is no state {target[edge]}.")
        groups = self._groups(columns["labelled"], columns["label list"])
        self._check_entries(len(self._reward_names) + len(groups))
        rewards = columns["state reward"].take(state, 1) + columns["action reward"]
        signals = dict(zip(self._reward_names, rewards.take(pair, 1), strict=True))
        left_out = {}
        for name in sorted(groups.keys() - {_START}):
            inside = np.zeros(self.state_count, dtype=bool)
            inside[groups[name]] = True
            if name in signals:
                signals[f"{name}.reward"] = signals.pop(name)
                left_out[name] = f"say {name}.reward for the reward or {name}.label for the label"
            entering = (inside.take(target) > inside.take(source)).astype(float)
            signals[f"{name}.label" if name in left_out else name] = entering
        actions, action = self._actions(columns["action"], state)
        states, chance = Labels.numbered(self.state_count), columns["probability"]
        edges = Edges(states, actions, source, action.take(pair), target, chance, signals, lines)
        check_signals(edges)
        draft, start = assemble_plain(edges), None
        if _START in groups:
            start = np.bincount(groups[_START], minlength=len(states)) / len(groups[_START])
        dynamics = replace(draft.dynamics, state_labels=self._named_states() or states)
        return replace(draft, dynamics=dynamics, groups=groups, start=start, left_out=left_out)

    def _add_states(self, words: Words, lines: Ints) -> None:
        first, count = words.first.take(lines), words.count.take(lines)
        self._require(count > 1, lines, "state NUMBER")
        numbers = self.state_count + np.arange(len(lines))
        in_order = words.spans(first + 1).wholes() == numbers
        self._require(in_order, lines, "the states in order, numbered from 0")
        has_rewards = words.follow(first + 2, b"[")
        rewards = self._rewards(words, lines, has_rewards)
        self._parts["state reward"].append(rewards)
        used = 2 + len(rewards) * has_rewards
        labelled = np.flatnonzero(count > used)
        rests = words.spans((first + used)[labelled], (first + count)[labelled])
        firsts, which = rests.distinct()
        self._parts["labelled"].append(numbers[labelled])
        self._parts["label list"].append(
            self._label_lists.enter(rests.where(firsts).texts())[which]
        )

    def _add_actions(self, words: Words, lines: Ints) -> None:
        """Records the name's code and the rewards of each of these action lines.

        A name that is a whole number is its own code, and any other name has a negative code.
        """
        first, count = words.first.take(lines), words.count.take(lines)
        self._require(count > 1, lines, "action NAME")
        has_rewards = words.follow(first + 2, b"[")
        is_one_word = count == 2 + len(self._reward_names) * has_rewards
        rewards = self._rewards(words, lines, has_rewards & is_one_word)
        names = words.spans(first + 1)
        codes = names.wholes()
        named = np.flatnonzero((codes < 0) & is_one_word)
        firsts, which = names.where(named).distinct()
        codes[named] = ~self._action_names.enter(names.where(named[firsts]).texts())[which]
        # A name such as `move(0,1)` looks like several words, so its line is read as a whole.
        others = np.flatnonzero(~is_one_word)
        texts = words.lines(lines[others])
        read = {
            text: self._action_line(text, lines[at]) for text, at in zip(texts, others, strict=True)
        }
        codes[others] = ~self._action_names.enter([read[text][0] for text in texts])
        rewards.T[others] = np.reshape(
            [read[text][1] for text in texts], (len(texts), len(rewards))
        )
        self._parts["action"].append(codes)
        self._parts["action reward"].append(rewards)

    def _action_line(self, text: bytes, line: int) -> tuple[bytes, list[float]]:
        """An action's name and rewards."""
        found = _ACTION_LINES[bool(self._reward_names)].fullmatch(text)
        if not found:
            raise self._expected("action NAME [REWARDS]", line)
        rewards = list(map(fraction, found[2].replace(b",", b" ").split()))
        if len(rewards) != len(self._reward_names) or any(it != it for it in rewards):
            raise self._expected(self._form_of_rewards, line)
        return found[1], rewards

    def _add_edges(self, words: Words, lines: Ints) -> None:
        form = "STATE : PROBABILITY"
        self._require(words.count.take(lines) == 2, lines, form)
        first = words.first.take(lines)
        target, chance = words.spans(first).wholes(), words.numbers(first + 1)
        self._require((target >= 0) & ~np.isnan(chance), lines, form)
        self._parts["target"].append(target)
        self._parts["probability"].append(chance)

    def _rewards(self, words: Words, lines: Ints, given: Bools) -> Floats:
        """The numbers in brackets after each line's second word, or 0 where not `given`; shape
        (reward models, lines)."""
        count = len(self._reward_names)
        rewards: Floats = np.zeros((count, len(lines)))
        if given.any():
            chosen = slice(None) if given.all() else np.flatnonzero(given)
            lines = lines[chosen]
            self._require(
                (words.count[lines] >= 2 + count) & (count > 0), lines, self._form_of_rewards
            )
            for place, row in enumerate(rewards):
                row[chosen] = numbers = words.numbers(words.first.take(lines) + (2 + place))
                self._require(~np.isnan(numbers), lines, self._form_of_rewards)
        return rewards

    @property
    def _form_of_rewards(self) -> str:
        count = len(self._reward_names)
        return f"{count} number{'s' * (count != 1)} in brackets, one for each reward model"

    def _require(self, is_met: Bools, lines: Ints, expected: str) -> None:
        if not is_met.all():
            raise self._expected(expected, lines[is_met.argmin()])

    def _expected(self, form: str, line: int) -> InputError:
        return InputError(f"Line {self._line + line + 1}: expected {form}.")

    def _check_entries(self, signal_count: int) -> None:
        if signal_count * max(self._edge_count, self.pair_count) > MOST_SIGNAL_ENTRIES:
            raise InputError(
                f"Its transitions times its rewards and labels are over {MOST_SIGNAL_ENTRIES:,}, "
                "which is the limit."
            )

    def _named_states(self) -> Labels | None:
        """Names such as `x=1 & y=2`, if the file gives each state its own."""
        text = b"\n".join(self._state_names).replace(b"\t", b" ").decode(errors="replace")
        # Storm writes nothing for a Boolean variable that is true.
        text = re.sub(r"(?<=\[)(?: & )+|(?: & )+(?=\]| & )", "", text).replace("[]", "[true]")
        names = re.findall(r"(?m)^ *// *\[(.+)\][ \r]*$", text)
        return Labels.of(*names) if len(set(names)) == self.state_count else None

    def _groups(self, labelled: Ints, label_list: Ints) -> dict[str, Ints]:
        """The states of each label, from the distinct lists of labels that states have."""
        holders = defaultdict(list)
        for text, code in self._label_lists.codes.items():
            for in_quotes, bare in _LABEL.findall(label_text(text)):
                if "]" in bare:
                    raise InputError("A state has more rewards than there are reward models.")
                holders[in_quotes or bare].append(code)
            if len(holders) > MOST_NAMES:
                raise InputError(f"It has more than {MOST_NAMES} labels, which is the limit.")
        return {name: labelled[np.isin(label_list, codes)] for name, codes in holders.items()}

    def _actions(self, codes: Ints, state: Ints) -> tuple[Labels, Ints]:
        """The action labels, and each pair's index into them.

        An unnamed action is labelled with its position among its state's actions. That position is
        also appended to a name that occurs twice in one state.
        """
        distinct, (name,) = numbered(codes)
        if distinct.values[0] >= 0 and ((state[1:] > state[:-1]) | (name[1:] > name[:-1])).all():
            return distinct, name
        names = self._action_names.values
        texts = [label_text(names[~it] if it < 0 else it) for it in distinct.values.tolist()]
        (key,) = common_keys([state, name])
        needs_place = (np.bincount(key)[key] > 1) | (np.array(texts) == _UNNAMED_ACTION)[name]
        place = np.where(needs_place, np.arange(len(state)) - np.searchsorted(state, state), -1)

        def label(key: int) -> str:
            at, which = divmod(key, len(texts))
            text = texts[which] if at < 0 else f"{texts[which]} {at}"
            return text.removeprefix(f"{_UNNAMED_ACTION} ")

        keys, (key,) = numbered(place * len(texts) + name)
        labels, rank = ranked(list(map(label, keys.values.tolist())))
        return labels, rank[key]
