"""The text of the Proof view: rpg-pd's convergence proof, with the current step's numbers.

η is the step size, τ the regularisation weight and L the regularised Lagrangian. K is the KL gap
and D the λ gap to L's saddle point, and the potential Φ is K + D. Terms (i) and (ii) are the primal
and dual parts of the duality gap. The envelope is the bound on Φ that follows from the contraction
by 1 − ητ and each step's measured errors.
"""

from collections.abc import Callable

import numpy as np

from rlx.exploration.timeline import Timeline
from rlx.export.text import number
from rlx.solvers.metrics.error import ErrorScale
from rlx.solvers.metrics.gaps import gaps_of
from rlx.solvers.theory import guarantees
from rlx.solvers.theory.proof import Identity, has_envelope, identities
from rlx.solvers.theory.verdict import settling_step
from rlx.solvers.tuning.needs import Needs
from rlx.tui.kit.canvas import Line, Span, line_width, tabulated, wrapped
from rlx.tui.kit.numbers import readable
from rlx.tui.kit.styles import MUTED, PLAIN, STRONG, WARNING

_Block = Callable[[int], list[Line]]
"""A part of the text, laid out for a width."""

_GAP_IN_THE_PROOF = (
    "Its proof bounds −log π by log A, which is false. Lemma 11 of arXiv:2303.02738 can be used "
    "to repair that step; the constants here are the published ones."
)


def proof_text(timeline: Timeline, epsilon: float, needs: Needs | None) -> _Block:
    """The whole text. `needs` is what a run tuned to accuracy `epsilon` took, once measured."""
    theorem = guarantees.theorem(timeline.phase)
    blocks = [
        _identities(timeline),
        _theorem_lines(timeline, theorem),
        *([_value_bounds(timeline)] if guarantees.has_value_bounds(timeline.run.model) else []),
        _saddle_inequalities(timeline),
        _accuracy_table(timeline, epsilon, needs, theorem is not None),
    ]
    return lambda width: [line for block in blocks for line in (*block(width), "")][:-1]


def uncovered_text(timeline: Timeline) -> _Block:
    """The text for a run that the proof does not cover, which names the unmet assumption."""
    text = (
        f"The proof is about the last iterate of rpg-pd with τ > 0. {_unmet_assumption(timeline)}"
    )
    return lambda width: wrapped(text, width, WARNING)


def _unmet_assumption(timeline: Timeline) -> str:
    config = timeline.config
    if "proof" not in config.method.diagnostics:
        return f"Here the method is {config.method.name}; m chooses another."
    if config.iterate == "average":
        return "Here the average is shown; a switches back."
    if config.feedback.is_sampled:
        return (
            "It needs each step to follow the true Q and slack. Here they are estimated from "
            "samples, and their noise adds a term to each identity that does not die out."
        )
    if config.features is not None:
        return (
            "It needs each step to follow the true Q. Here the step follows a fit in the features, "
            "and what the fit misses can keep the policy away from the saddle."
        )
    if timeline.phase.decaying:
        return (
            "It needs one saddle and one rate of contraction, so fixed parameters. Here a "
            "parameter decays, and the run is measured against the optimum."
        )
    return "Here τ is 0, so nothing contracts."


def theorem_note(timeline: Timeline, theorem: guarantees.Theorem | None) -> str:
    if theorem is None or theorem.broken:
        return "the theorem does not apply"
    start = timeline.phase.start
    first = float(timeline.history.summary().between(start, start).high["phi"][0])
    bound = theorem.bound(timeline.t - start, first)
    return f"the published theorem gives Φ ≤ {number(bound, 3)}" + (
        ", which is vacuous" if bound >= first else ""
    )


def _identities(timeline: Timeline) -> _Block:
    """The one-step identities for K and D, each with this step's numbers under its symbols."""
    primal, dual = identities(timeline.phase, timeline.step)
    # Terms (i) and (ii) are differences of Lagrangians of this size, which sets their rounding.
    size = abs(gaps_of(timeline.phase).saddle.value) + primal.following + dual.following

    def equation(each: Identity, symbols: tuple[str, ...]) -> list[list[Span]]:
        terms = (each.following, each.contracted, each.scaled_term, each.error, each.clipped)
        scale = max(size, *map(abs, terms))
        signs = ("", "= ", "− ", "+ ", "− ")
        numbers = (readable(x, scale) for x in terms)
        texts = [f"({text})" if text.startswith("-") else text for text in numbers]
        rows = [
            [sign + text for sign, text in zip(signs, row, strict=False)]
            for row in (symbols, texts[: len(symbols)])
        ]
        return [
            [(text, style) for text in [*row, ""][:5]]
            for row, style in zip(rows, (STRONG, PLAIN), strict=True)
        ]

    both = [
        *equation(primal, ("K_t+1", "(1 − ητ)·K_t", "η·(i)", "E_π")),
        *equation(dual, ("D_t+1", "(1 − η_λτ_λ)·D_t", "η_λ·(ii)", "E_λ", "c")),
    ]
    gap = primal.term + dual.term
    terms: list[list[Span]] = [
        ["(i)", "= L(π*_τ, λ_t) − L(π_t, λ_t)", f"= {readable(primal.term, size)}"],
        ["(ii)", "= L(π_t, λ_t) − L(π_t, λ*_τ)", f"= {readable(dual.term, size)}"],
        ["sum", "= the duality gap, never below 0", f"= {readable(gap, size)}"],
    ]
    residual = max(abs(primal.residual), abs(dual.residual))
    remark = (
        "K is the KL gap, D the λ gap, Φ their sum and L the Lagrangian. E is a step's error, and "
        f"c what clipping λ gained. An identity's sides differ by {readable(residual, size, 2)}."
    )

    def lines(width: int) -> list[Line]:
        spacing = 2 if max(map(line_width, tabulated(both, "<"))) <= width else 1
        return [
            *tabulated(both, "<", spacing),
            "",
            *tabulated(terms, "<", 1),
            *wrapped(remark, width, MUTED),
        ]

    return lines


def _theorem_lines(timeline: Timeline, theorem: guarantees.Theorem | None) -> _Block:
    row, phase, p = timeline.row, timeline.phase, timeline.phase.settings
    facts = "There is no envelope, since a step size times its τ exceeds 1."
    if has_envelope(phase):
        phi, envelope = (readable(float(row[name])) for name in ("phi", "envelope"))
        facts = f"Φ = {phi} ≤ {envelope}, the envelope of that rule."
    rule = (
        f"Together: Φ_t+1 ≤ (1 − ητ)·Φ_t + E_π + E_λ, with 1 − ητ = {readable(1 - p.eta * p.tau)}."
    )
    if theorem is None:
        note = "The theorem's constants need a discount alone. The envelope holds without them."
    else:
        largest = guarantees.largest_q(phase, timeline.step)
        side = "within" if largest <= theorem.q_bound else "beyond"
        limit = number(theorem.q_bound, 4)
        facts += f"\nmax |Q| = {readable(largest)}, which is {side} the theorem's C = {limit}."
        note = theorem_note(timeline, theorem) + f": {'; '.join(theorem.broken)}" * bool(
            theorem.broken
        )
        note = f"{note[0].upper()}{note[1:]}. {_GAP_IN_THE_PROOF}"
    return lambda width: [
        *wrapped(rule, width, STRONG),
        *wrapped(facts, width),
        *wrapped(note, width, MUTED),
    ]


def _value_bounds(timeline: Timeline) -> _Block:
    """The value gap and each violation, beside the two terms of their upper bounds."""
    phase, row = timeline.phase, timeline.row
    losses = np.append(row["value_gap"], -row["slack"])
    prices = guarantees.regularisation_term(phase), guarantees.stopping_term(phase, row["kl"])
    names = ["value gap", *(f"{each.signal[:10]} over" for each in phase.model.constraints)]
    rows: list[list[Span]] = [
        [("Bounds", STRONG), *((h, MUTED) for h in ("now", "≤ from friction", "+ from stopping"))],
    ]
    for name, *numbers in zip(names, losses, *prices, strict=True):
        rows.append([name, *map(readable, numbers)])
    return lambda width: tabulated(rows, "<>")


def _saddle_inequalities(timeline: Timeline) -> _Block:
    entropy_term = " + τH(π_t)" * (timeline.run.model.problem.offsets is not None)
    sides = (
        "  V_{r+λ*_τ·g}(π_t) − τH(π*_τ)" + entropy_term,
        "≤ V_{r+λ*_τ·g}(π*_τ)",
        "≤ V_{r+λ_t·g}(π*_τ) + τ_λ|λ_t|²/2",
    )
    values = guarantees.sandwich(timeline.phase, timeline.step)
    rows = [[side, readable(value)] for side, value in zip(sides, values, strict=True)]
    return lambda width: [[("The saddle point's two inequalities", STRONG)], *tabulated(rows, "<>")]


def _accuracy_table(
    timeline: Timeline, epsilon: float, needs: Needs | None, has_theorem: bool
) -> _Block:
    """The τ, η and steps to accuracy `epsilon`: in theory, for a tuned run, and for this run."""
    phase, saddle = timeline.phase, gaps_of(timeline.phase).saddle
    absolute = ErrorScale.absolute(phase.model)
    past = timeline.history.summary().between(0, timeline.t)
    gaps = np.maximum(
        np.maximum(-past.low["value_gap"], past.high["value_gap"]), past.high["violation"]
    )
    steps = settling_step(past, gaps, epsilon)
    limit = float(absolute.error(np.array(saddle.value), saddle.slack))
    needed = "never" if limit > epsilon else "not yet" if steps is None else str(steps)
    orders: list[Span] = ["the theory's orders"]
    orders += [number(each, 2) for each in guarantees.theory_schedule(epsilon)]
    rows: list[list[Span]] = [
        [(f"To reach ε = {epsilon:g}", STRONG), *((h, MUTED) for h in ("τ", "η", "t"))],
        *([orders] if has_theorem else []),
        ["a run made for it", *_measured(needs)],
        ["this run", number(phase.regularisation.tau, 3), number(phase.settings.eta, 3), needed],
    ]
    remark = f"This run's target is {number(limit, 3)} off: lower τ, or take newton-pd."
    return lambda width: [
        *tabulated(rows, "<>"),
        *(wrapped(remark, width, MUTED) if limit > epsilon else []),
    ]


def _measured(needs: Needs | None) -> list[str]:
    if needs is None:
        return ["…"] * 3
    return [number(needs.tau), number(needs.eta), f"{'' if needs.reached else '>'}{needs.steps}"]
