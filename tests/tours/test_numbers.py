"""Every number in a built-in tour is checked against the scene of its own stop.

Each tour has a function here, which gets its stops. A stop's `says` checks a phrase and strikes it
out, and no number may be left at the end.
"""

import re
from functools import cache, cached_property

import numpy as np
import pytest
from driving import text_after

import rlx
from rlx.cli.tours.files import built_in_files, built_in_tours
from rlx.comparing.plan import ACCURACY
from rlx.instances.lab.margin import node_inputs
from rlx.instances.lab.seeds import hidden_answer
from rlx.lab.registry import EXPERIMENTS
from rlx.lab.report import stream
from rlx.solvers.metrics.gaps import gaps_of
from rlx.solvers.problem.evaluation import Evaluation
from rlx.solvers.theory import guarantees
from rlx.solvers.theory.display import display
from rlx.solvers.theory.inspection import inspection, values_between
from rlx.solvers.theory.proof import identities
from rlx.solvers.theory.stability import step_limit
from rlx.tui.app import ExplorerApp, Opening
from rlx.tui.explorer.status import verdict_of
from rlx.tui.tours.tour import Tour

NUMERAL = re.compile(r"(−?\d+(?:,\d{3})*(?:\.(\d+))?)(%| million)?")
NUMBER = re.compile(
    r"[\d²³½¼¾]|\b(three|four|five|six|seven|eight|nine|ten|eleven|twelve|dozen|hundred|thousand"
    r"|[mb]illion|twice|doubl|tripl|half|halv|third|quarter)(e|es|ed|s)?\b",
    re.IGNORECASE,
)
SCALES = {"": 1, "%": 100, " million": 1e-6}


class Quoted:
    """One stop, together with the stop before it if that asks for a prediction."""

    def __init__(self, stop, question=None):
        self._stop, self.scene = stop, stop.scene and stop.scene()
        asked = "" if question is None or question.text in stop.text else question.text
        self.unchecked = f"{stop.heading}. {asked} {stop.text}"

    def says(self, phrase, *values):
        """Each numeral of the phrase is its value, rounded to the digits that are written."""
        for (numeral, decimals, unit), value in zip(NUMERAL.findall(phrase), values, strict=True):
            written = float(numeral.replace("−", "-").replace(",", ""))
            assert round(np.asarray(value).item() * SCALES[unit], len(decimals)) == written, phrase
        self.holds(phrase, True)

    def holds(self, phrase, truth):
        """For a formula, a number in words, or one that is only roughly right."""
        assert phrase in self.unchecked and np.all(truth), phrase
        self.unchecked = self.unchecked.replace(phrase, "…", 1)

    @cached_property
    def runs(self):
        self.scene.exploration.seek(self.scene.t)
        return [Run(each) for each in self.scene.exploration.runs]

    @property
    def run(self):
        return self.runs[0]

    @property
    def lab(self):
        settings = self.scene.settings
        return experiment(settings.experiment.name, settings.seed, **settings.values)

    @property
    def step(self):
        return self.lab.study.stepped_run().at(self.scene.t, False)

    def part(self, name):
        """The last illustration of a part of the description, which the stop must have lit."""
        assert name in self.scene.parts
        return self.lab.study.description()[name][-1]

    @property
    def model(self):
        return self.scene.exploration.model

    @property
    def screen(self):
        return text_after(ExplorerApp(Opening(tour=Tour("", "", (self._stop,)))))


class Run:
    def __init__(self, timeline):
        self.timeline, self.row, self.phase = timeline, timeline.row, timeline.phase
        self.model, self.values = timeline.run.model, timeline.phase.values
        self.policy, self.verdict = timeline.step.iterate.policy, verdict_of(timeline)
        self.optimum = rlx.solve(self.model).value
        self.shortfall = 1 - self.row["value"] / self.optimum
        self.target = gaps_of(self.phase).reference

    def past(self, field):
        summary = self.timeline.history.summary()
        assert summary.stride == 1
        return summary.between(0, self.timeline.t).first[field].squeeze()

    def shown(self, name):
        """What the method shows of this step, such as its `values` or `q`."""
        return display(self.phase, self.timeline.step).quantities[name]

    def first_within(self, share):
        """The step from which the value stays within this share of the optimum."""
        behind = self.past("value") < self.optimum - share * abs(self.optimum)
        return np.flatnonzero(behind)[-1] + 1

    def late(self, field):
        return self.past(field)[self.timeline.t // 2 :]


class Lab:
    """An experiment's parameters, checks and figures by name. Exact ones need only one batch."""

    def __init__(self, name, seed, values):
        self.study = EXPERIMENTS[name].study(values, seed)
        self.report = next(stream(EXPERIMENTS[name], self.study))
        assert self.report.passed
        found = self.report.certificate | self.report.figures
        vars(self).update({key: each.value for key, each in found.items()} | values)

    def curve(self, title, label):
        chart = next(each for each in self.report.charts if each.title.startswith(title))
        curve = next(each for each in chart.series if each.name.startswith(label))
        return np.asarray(curve.x, float), np.asarray(curve.y, float)

    def growth(self, title, label):
        """The factors from each point of a curve to the next, in its later half."""
        y = self.curve(title, label)[1]
        return (y[1:] / y[:-1])[len(y) // 2 :]


@cache
def experiment(name, seed, **values):
    return Lab(name, seed, values)


def near(value, target, share=1e-9):
    return np.allclose(value, target, rtol=share, atol=0)


def values(welcome, rules, value, backup, spread, speed):
    model = rules.model
    paid = np.unique(model.all_signals["reward"])
    rules.says("a reward of −1, but a step onto the cliff earns −100", paid[1], paid[0])
    gamma, found = model.criterion.gamma, value.run.shown("values").by_state
    value.says("γ = 0.9", gamma)
    above_goal, others = found[11], set(np.delete(found, [11, 13]).round(9))
    value.says(
        "2 steps, state 11, beside the goal, is worth −1, and the others −1.9",
        value.scene.t,
        found[:13].argmax(),
        above_goal,
        *others,
    )
    (best,) = (
        x for x in display(backup.run.phase, backup.run.timeline.step).backups(10) if x.is_best
    )
    backup.says("state 10", backup.scene.state)
    backup.says("−1 + 0.9 × (−1) = −1.9", best.reward, best.discount, best.values[0], best.q)
    run, start = spread.run, model.start.argmax()
    assert near(run.shown("values").by_state[start], run.optimum)
    moves = np.log(1 + (1 - gamma) * run.optimum) / np.log(gamma)
    spread.says("takes 7 steps, because the goal is 7 moves", spread.scene.t, moves)
    spread.says("worth −5.22", run.row["value"])
    spread.scene.exploration.seek(spread.scene.t - 1)
    assert not near(run.shown("values").by_state[start], run.optimum)
    residual = speed.run.past("residual")
    assert (residual[1:] <= speed.model.criterion.gamma * residual[:-1] * (1 + 1e-9)).all()


def policy_iteration(evaluate, improve, repeat, fewer):
    evaluate.says("only −158", evaluate.run.row["value"])
    backups = display(improve.run.phase, improve.run.timeline.step).backups(improve.scene.state)
    assert [each.is_best for each in backups] == [True, False, False, False]
    repeat.says("After 5 rounds", repeat.run.first_within(1e-9))
    run, rounds = repeat.run, []
    for t in range(repeat.scene.t + 2):
        repeat.scene.exploration.seek(t)
        rounds.append(run.shown("values").by_state)
    assert (np.diff(rounds, axis=0) > -1e-9).all() and near(rounds[-1], rounds[-2])
    steps = (run.first_within(1e-9) for run in fewer.runs)
    fewer.says("after 2 steps, and value iteration (■) after 6", *steps)


def samples(no_model, tried, improve, cost):
    tried.says("α = 0.5. After 10 episodes", tried.run.values["alpha"], tried.run.timeline.t)
    tried.scene.exploration.seek(0)
    tried.says("began at 0", *set(tried.run.shown("q").numbers))
    improve.says("ε = 0.1", improve.run.values["epsilon"])
    errors = improve.run.past("q_error")
    assert errors[-1] < errors[0] / 20 and np.mean(np.diff(errors) == 0) > 0.5
    cost.says("worth −15.8, where the optimum is −5.22", cost.run.row["value"], cost.run.optimum)
    pairs = cost.model.dynamics.pairs
    greedy = (cost.run.policy > 0.5) + pairs.spread(pairs.sizes == 1) * 0.0
    assert near(Evaluation(cost.model, greedy).value, cost.run.optimum)


def optimism(river, at_random, bonus, regret, draw):
    model, dynamics = river.model, river.model.dynamics
    paid = model.all_signals["reward"]
    river.says("0.005. Going right at the far end earns 1", paid[0], paid[-1])
    from_middle = dynamics.edges.owner == 2 * 2 + 1
    river.says("35% of the time", dynamics.probability[from_middle & (dynamics.target == 3)])
    run = at_random.run
    at_random.says("10% of its moves", run.values["epsilon"])
    at_random.says("300 episodes", at_random.scene.t)
    at_random.says("worth 0.09, where the optimum is 4.67", run.row["value"], run.optimum)
    assert run.past("value").max() < 0.1
    counts, bonuses = (bonus.run.shown(name).numbers for name in ("counts", "bonus"))
    scaled = (bonuses * np.sqrt(counts))[counts > 0]
    bonus.holds("1/√N", near(scaled, scaled[0]))
    optimist, greedy = regret.runs
    assert np.ptp(optimist.late("strong_regret")) < 0.1 * optimist.row["strong_regret"]
    assert near(np.diff(greedy.late("strong_regret")), greedy.row["value_gap"])
    for run in draw.runs:
        assert np.ptp(run.late("strong_regret")) < 0.2 * run.row["strong_regret"]


def gradient(climbing, plain, natural, longer):
    dynamics = climbing.model.dynamics
    climbing.says("3 lead back", dynamics.pairs.sizes[0] - 1)
    visits = dynamics.pairs.sum(climbing.run.timeline.step.iterate.occupancy)
    climbing.says("0.1% of its time", visits[-1] / visits.sum())
    plain.says("about 70 steps", np.round(plain.run.first_within(0.5), -1))
    assert plain.run.past("value")[50] < 0.01 * plain.run.optimum
    fast, slow = natural.runs
    assert fast.values["eta"] == slow.values["eta"]
    natural.says("within 1% of the optimum after 7 steps", 0.01, fast.first_within(0.01))
    fast, slow = longer.runs
    longer.says("10 states", len(longer.model.start))
    longer.says("1,000 steps", longer.scene.t)
    assert slow.row["value"] < 1e-3 * slow.optimum and fast.first_within(0.01) < 15
    traces = (
        rlx.run(f"vanishing:length={n}", "policy-gradient", eta=1, steps=250, every=1)
        for n in (5, 6, 7)
    )
    waits = np.array([np.argmax(trace["value"] > 1) for trace in traces])
    assert near(waits[1:] / waits[:-1], 3, 0.2)


def problem(budget, slack, price, distance, converged, optimum):
    model = budget.run.model
    budget.says("state 0 of this chain of 6 states", model.start.argmax(), len(model.start))
    budget.says("at most 4", model.constraints[0].budget)
    spent = slack.run.model.constraints[0].budget - slack.run.row["slack"]
    slack.says("spends 5 units", spent)
    slack.says("here −1", slack.run.row["slack"])
    row, off = distance.run.row, distance.run.row["lambda"] - distance.run.target.multipliers
    distance.holds("half of (λ − λ*_τ)²", near(row["phi"], row["kl"] + off**2 / 2))
    assert converged.run.row["phi"] < 1e-9
    converged.says("rests at −0.54", converged.run.row["slack"])
    converged.says("8.7% below", converged.run.shortfall)
    best = optimum.run
    assert near(best.row["value"], best.optimum) and abs(best.row["slack"]) < 1e-9
    optimum.says("value 3.76", best.optimum)
    optimum.says("state 0 it goes right with a chance of only 13%", 0, best.policy[1])
    # Staying at the end takes "right" at every step; shuttling takes it at every other.
    optimum.holds("half as much", best.policy[-1] < 1e-9 < best.policy[-3] - 0.99)
    assert np.ptp(price.run.past("lambda")) > 1.5 * price.run.target.multipliers


def orbit(plain, sums, portrait, bandit, average, bias, friction):
    assert plain.run.verdict == bandit.run.verdict == "oscillating"
    assert len(bandit.run.model.start) == 1
    slack, price = (portrait.run.late(field) for field in ("slack", "lambda"))
    clockwise = np.sum(np.diff(slack) * price[1:]) > 0
    portrait.holds("at slack 0, and the run goes clockwise", clockwise and near_zero(plain.run))
    mean, last = average.runs
    assert np.ptp(last.late("value")) > 10 * np.ptp(mean.late("value"))
    average.says("11% below", mean.shortfall)
    average.scene.exploration.runs.pop()
    average.scene.exploration.seek(30_000)
    average.says("8% below at step 30,000", Run(mean.timeline).shortfall, mean.timeline.t)
    too_low(bias)
    same_eta = friction.run.values["eta"] == plain.run.values["eta"]
    friction.holds("left of slack 0", same_eta and friction.run.row["slack"] < -0.1)


def too_low(stop):
    model, eta, best = stop.run.model, stop.run.values["eta"], stop.run.target.multipliers
    rows, late = rlx.run(model, "npg-pd", eta=eta, steps=6000, every=1), slice(1000, None)
    price, slack = rows["lambda"][late, 0], rows["slack"][late, 0]
    assert (np.diff(rows["phi"][late])[price[1:] > 0] > 0).all()
    peaks = np.flatnonzero(np.diff(np.sign(np.diff(price))) < 0) + 1
    peaks = peaks[price[peaks] > best]
    stop.holds("hits 0 in every round", np.minimum.reduceat(price, peaks)[:-1] == 0)
    dropped = np.maximum(eta * slack - price, 0).mean() / eta
    assert near(dropped, slack.mean(), 0.02)
    stop.says("leaves 0.33 of its budget", dropped)
    stop.says("λ* = 0.94, that is the missing 8%", best, best * dropped / stop.run.optimum)
    gentler = rlx.run(model, "npg-pd", eta=eta / 3, steps=6000, every=1)
    assert rows["value"][late].mean() < gentler["value"][late].mean() < stop.run.optimum
    assert near(mean_value_in_turns(model, eta), stop.run.optimum, 0.01)


def mean_value_in_turns(model, eta):
    """If the policy answers the new λ, and not the old one, the average has no bias."""
    logits, price, values = np.zeros((len(model.start), 2)), np.zeros(1), []
    for _ in range(3000):
        weights = np.exp(logits - logits.max(axis=1, keepdims=True))
        at = Evaluation(model, (weights / weights.sum(axis=1, keepdims=True)).ravel())
        price = np.maximum(price - eta * at.slack, 0)
        logits += eta * at.q(model.problem.lagrangian_reward(price)).reshape(logits.shape)
        values.append(at.value)
    return np.mean(values[1000:])


def near_zero(run):
    """Whether the optimum spends its whole budget."""
    return abs(run.target.slack).max() < 1e-9


def regularisation(sooner, further, tuned):
    fast, slow = sooner.runs
    assert fast.values["eta"] == slow.values["eta"] and fast.row["phi"] < slow.row["phi"]
    sooner.says("η = 0.05", fast.values["eta"])
    sooner.says("τ = 1 (●) than with τ = 0.3 (■)", fast.values["tau"], slow.values["tau"])
    for run in further.runs:
        assert near(run.row["slack"], -run.values["tau"] * run.target.multipliers, 1e-2)
    further.says(
        "by 1.05, and the slower run (■) by 0.31", *(-x.row["slack"] for x in further.runs)
    )
    assert abs(tuned.run.row["slack"]) < 1e-9 and tuned.run.values["tau_dual"] == 0
    tuned.says("0.3% below", tuned.run.shortfall)


def stability(edge, sweep):
    quick, slow, never = edge.runs
    assert quick.row["phi"] < slow.row["phi"] < never.row["phi"]
    assert (slow.verdict, never.verdict) == ("converging", "oscillating")
    limit = step_limit(quick.model, quick.phase.settings)
    edge.says("τ = 0.3, friction wins below η = 0.119", quick.values["tau"], limit)
    etas = (run.values["eta"] for run in edge.runs)
    edge.says("η = 0.06 (●), 0.11 (■) and 0.13 (▲)", *etas)
    growth = [one_step_growth(eta) for eta in (0.001, 0.002)]
    edge.holds("grows as η²", near(growth[1] / growth[0], 4, 0.05))
    sweep.says("an error of 9%", float(re.search(r"best is .* error (.*)%", sweep.screen)[1]) / 100)


def one_step_growth(eta):
    """Of Φ, without friction, on a model whose optimum leaves no action out."""
    return np.diff(rlx.run("paradox", "npg-pd", eta=eta, steps=1)["phi"])[0]


def concavity(need, sags, bulges):
    for stop, side in ((sags, -1), (bulges, 1)):
        ends = np.stack([stop.run.policy, stop.run.target.policy])
        bent, straight = values_between(stop.run.model, ends, np.linspace(0, 1, 3))
        assert (bent - straight)[1] * side > 0.005


def paradox(price, response, entropy):
    assert near(price.run.late("lambda"), 1, 0.1)
    price.says("λ* = 1", price.run.target.multipliers)
    response.says("between −7 and 3", *np.unique(response.run.late("slack").round(9)))
    entropy.holds("rest at 0", abs(entropy.run.row["slack"]) < 1e-9)
    assert entropy.run.values["tau_dual"] == 0
    entropy.says("0.36 over", -rlx.run("paradox", "rpg-pd")["slack"][-1])


def proof(plan, terms, total, identity, envelope, flaw, budget):
    run = identity.run
    primal, dual = identities(run.phase, run.timeline.step)
    assert terms.scene.t == total.scene.t == identity.scene.t
    assert dual.term < 0 < primal.term + dual.term
    factor = 1 - run.values["eta"] * run.values["tau"]
    assert max(abs(primal.residual), abs(dual.residual)) < 1e-12
    identity.holds("1 − ητ", near(primal.contracted, factor * run.row["kl"]))
    below = envelope.run.past("phi") <= envelope.run.past("envelope") + 1e-12
    envelope.holds("1 − ητ", below & near(dual.contracted, factor * run.row["lambda_gap"]))
    first = envelope.run.past("phi")[0]
    assert guarantees.theorem(envelope.run.phase).bound(envelope.scene.t, first) > first
    budget.says("τλ*_τ = 0.31", budget.run.values["tau"] * budget.run.target.multipliers)


def paper(friction, ahead, ranking):
    friction.says("20 states", len(friction.run.model.start))
    damped, plain = friction.runs
    assert np.ptp(plain.late("lambda")) > 3 * np.ptp(damped.late("lambda"))
    ahead.says("stops at 2%", ahead.run.row["error"])
    assert ahead.runs[1].late("error").max() < ahead.run.row["error"] / 2
    ranking.says("within 5%", ranking.scene.view_settings[ACCURACY.name])


def needle(supervised, occam, cheap, episode, noise, tree, miss, ceiling, real, expert):
    supervised.says("K = 16", supervised.lab.K)
    sizes, top = occam.lab.curve("Excess", "Occam")
    occam.says("95% of runs", 1 - occam.lab.delta)
    occam.holds("√(2 ln(40K)/N)", near(top, np.sqrt(2 * np.log(40 * occam.lab.K) / sizes)))
    occam.says("0.18 at N = 400", top[-1], sizes[-1])
    means = [occam.lab.curve("Excess", count)[1] for count in ("2^64", "2^1024")]
    assert (abs(means[0] - means[1]) < 0.02).all() and (means[0] < top).all()
    sampling = episode.lab
    agreeing = 1 / episode.part("Scores").heights[-1]
    episode.says("A = 2 and H = 6, only 1 episode in 64", sampling.A, sampling.H, 1, agreeing)
    assert (noise.lab.growth("Variance", "Var") >= noise.lab.A).all()
    tree.says("H = 8 choices lead down a tree to one of 256", tree.lab.H, tree.lab.leaves)
    (leaves,) = miss.step.pictures
    assert leaves.found is None
    miss.says("64 queries", leaves.ruled_out.sum())
    miss.says("other 192", (~leaves.ruled_out).sum())
    lab = ceiling.lab
    q, success = lab.curve("Success", "ceiling")
    ceiling.holds("(q + 1)/A^H", near(success[:-1], (q[:-1] + 1) / lab.A**lab.H))
    ceiling.says("90% of the time takes 230", 0.9, q[success >= 0.9][0])
    ceiling.holds("doubles", near(lab.growth("Queries for 90%", "best"), 2, 0.02))
    real.says("32 leaves", real.model.dynamics.terminal.sum())
    real.says("climbs to 28", real.run.row["strong_regret"])
    seeds = {hidden_answer(seed, 32): seed for seed in range(300)}.values()
    traces = [rlx.run(f"needle:H=5,seed={s}", "ucbvi", bonus=0, steps=35) for s in seeds]
    assert len(traces) == 32
    real.says("regret is 23", np.mean([trace["strong_regret"][-1] for trace in traces]))
    real.says("below 15.5", sum(1 - (q + 1) / 32 for q in range(32)))
    expert.holds("half of the leaves", expert.lab.A == 2)
    expert.says("8 true labels find the one leaf among 256", expert.lab.labels, 2**expert.lab.H)
    assert expert.lab.success == 1


def linear_policy(promise, features, ceiling, teacher):
    promise.says("one leaf in 256", 2**promise.lab.H)
    scores, dimension = features.part("Margin"), node_inputs(promise.lab.H - 1).shape[1]
    promise.says("33 numbers", dimension)
    features.says("here 128 in 33", len(scores.scores), dimension)
    apart = (scores.scores > 0) == scores.positive
    assert scores.positive.sum() == 1
    features.holds("action 1 there and action 0", apart)
    q, success = ceiling.lab.curve("Success", "ceiling")
    ceiling.holds("(q + 1)/2^H", near(success[:-1], (q[:-1] + 1) / 2**ceiling.lab.H))
    most, layers = int(4 / teacher.lab.margin**2), teacher.lab.H
    teacher.says("at most 19", most)
    teacher.says("H = 8", layers)
    *_, finished = stream(EXPERIMENTS["linear-policy"], teacher.lab.study)
    teacher.says("about 21.5", finished.figures["mistakes"].value)
    teacher.holds("doubles", near(teacher.lab.growth("Searching", "queries"), 2, 0.02))


def offline(promise, moves, worlds, features, twice, rewards, errors, test, horizon, *later):
    backup, twin, flat = later
    lab, instance = moves.lab, moves.lab.study.instance
    k, values = len(instance.moves) - 1, instance.x_values()
    moves.says("H = 4 layers", lab.H)
    moves.says("4 states", k)
    assert (instance.moves[-1] == k).all()
    worlds.holds("+1 or −1", not instance.rewards[:-1, :-1].any())
    drops = instance.features[:-1][instance.moves[:-1] == k]
    assert near(instance.covered @ instance.covered.T, np.eye(8))
    features.says("8 moves in the data", len(instance.covered))
    features.holds("half the sum of those", near(instance.features[-1], drops.sum(0) / 2))
    features.says("the 4 drops", len(drops))
    features.says("length 1", np.linalg.norm(instance.features[-1, 0]))
    for phrase in ("worth twice the next", "half the sum of the 4 drops' values, which is twice"):
        twice.holds(phrase, near(values[:-1], 2 * values[1:]))
    rewards.says(
        "pays 8 r and leads to an x worth 8 r", instance.rewards[0, -1] / lab.r, values[1] / lab.r
    )
    rewards.says("doubled 4 times", np.log2(values[0] / lab.r))
    rewards.says("1/16 makes the start worth 1", 1, 1 / lab.r, values[0])
    error = errors.step.pictures[-1].heights
    errors.holds("doubles the value doubles the error", near(error[:-1], 2 * error[1:]))
    errors.says("8 times", error[0] / error[-1])
    layers, flips = horizon.lab.curve("Samples", "N_star")
    means = (lab.d / 2) ** (-layers / 2)
    test.holds("about 1/√N, so that takes about 1/r²", near(flips * means**2, 6.6, 0.05))
    test.says("1,680 flips to be right 90%", test.lab.N_star, 0.9)
    horizon.holds("halves r", near(means[1:], means[:-1] / 2) and lab.r in means)
    horizon.says("by 4", horizon.lab.growth("Samples", "N_star").mean())
    horizon.holds("factor is d/2", near(flips[1:] / flips[:-1], lab.d / 2, 0.05))
    horizon.holds("(d/2)^H", near(flips / (lab.d / 2) ** layers, 6.6, 0.05))
    hard, complete = twin.lab.study.instances.values()
    assert near(hard.rewards, instance.rewards)

    def is_linear(mdp, next_x):
        """The backup into layer 0 of a guess that values the next x so."""
        guess = np.append(np.zeros(k), next_x)
        return mdp.residual(mdp.rewards[0, :, None] + guess[mdp.moves]) < 1e-12

    backup.holds("layer 1 is worth 0", not is_linear(hard, 0))
    paid = hard.rewards[0, 0], hard.rewards[0, -1] / lab.r
    backup.says("drops at 0, and the start at its reward, 8 r", *paid)
    backup.holds("if the drops are worth 0, so is x", near(hard.features[-1], drops.sum(0) / 2))
    assert all(is_linear(complete, each) for each in np.linspace(-1, 1, 9))
    assert not complete.rewards[:-1].any()
    twin.holds("twice that mean", near(hard.features[-1], 2 * complete.features[-1]))
    flat.says("stays at 0.087", *set(flat.lab.curve("Error", "twin")[1].round(9)))
    flat.holds("about doubles", near(flat.lab.growth("Error", "hard"), 2, 0.01))


def linear_q(unknowns, actions, moves, linear, example, clues, fading, online, both_b, *later):
    no_gap, coins, both_a, design, cost = later
    b, a = actions.lab, no_gap.lab
    geometry, star = b.study.geometry, b.study.star
    actions.says("m = 1,024", len(geometry.vectors))
    overlap, wrong = geometry.vectors @ geometry.vectors.T, np.delete(np.arange(b.m), star)
    cost_of, _ = b.study.instance.outcome(star, 0, wrong[0], wrong[1:])
    pay, _ = b.study.instance.outcome(star, 1, wrong, np.array(star))
    linear.holds("⟨v_a, v*⟩ + 1/2", near(pay, 1 / 2 + overlap[wrong, star]))
    linear.holds("−p/2", near(cost_of, -geometry.p[wrong[0], wrong[1:]] / 2))
    linear.holds("The halves cancel", b.residual < 1e-12)
    _, (_, state, *_), *rows = example.part("Example").rows
    for _, signs, p, *_ in rows:
        agreeing = np.mean([x == y for x, y in zip(state, signs, strict=True)])
        assert float(p) == agreeing - (1 - agreeing) + 1 / 2
    fading.holds("3/4 or less", near(b.largest_p, 3 / 4))
    length, survival = 1 / (1 - b.largest_p), fading.part("Fading").heights[-1]
    fading.says("at most 4 moves", length)
    fading.says("about 1 episode in 4,200", 1, 1 / survival)
    fading.says("30 layers", b.H)
    online.holds("1/16 or more", near(b.min_gap, 1 / 16))
    both_b.says("m/4", length)
    both_b.holds("about (4/3)^H", near(1 / survival, (4 / 3) ** b.H, 0.3))
    both_b.says("100 episodes, no learner names a* more than 42%", b.budget, both_b.lab.ceiling)
    mean = a.largest_p**a.H
    coins.holds("at most (3/4)^H", near(mean, (3 / 4) ** coins.lab.H))
    coins.says("1/mean² flips to see that: 31 million at H = 30", 1, 1 / mean**2, a.H)
    both_a.holds("(4/3)^(2H)", near(1 / mean**2, (4 / 3) ** (2 * both_a.lab.H)))
    both_a.says("100 queries succeed at most 10%", both_a.lab.budget, both_a.lab.ceiling)
    assert near(both_a.lab.sweep, both_a.lab.ceiling, 0.05)
    design.says("32 well-spread", design.lab.probe_queries)
    (bars,) = design.step.pictures
    half_gap = bars.level[1]
    design.holds(
        "half the gap", bars.heights.max() < half_gap and near(half_gap, design.lab.min_gap / 2)
    )
    (sizes, hard), (_, easy) = (cost.lab.curve("Cost", label) for label in ("a and b", "c"))
    cost.says("about 8 million", cost.lab.rollout_queries)
    cost.says("d = H = 2,100", round(np.interp(0, np.log(hard / easy)[1:], sizes[1:]), -2))


def noise(rollouts, floor, fewer, smaller, kept):
    sampled, exact = floor.runs
    floor.says("100 rollouts", sampled.values["samples"])
    discounts = (each.criterion.gamma for each in (sampled.model, rlx.run("chain", steps=0).model))
    rollouts.says("discount 0.7 in place of 0.9", *discounts)
    assert sampled.late("phi").min() > 1000 * exact.row["phi"]
    many, one = fewer.runs
    ratio, count = one.late("phi").mean() / many.late("phi").mean(), many.values["samples"]
    fewer.says("with 100 of them", count)
    for phrase in ("1/n of the variance", "about 100 times", "about 1/r² samples"):
        fewer.holds(phrase, one.values["samples"] == 1 and 1 / 1.5 < ratio / count < 1.5)
    large, small = smaller.runs
    smaller.says("take 10 samples", *{run.values["samples"] for run in smaller.runs})
    kept.says("just 1 sample", *{run.values["samples"] for run in kept.runs})
    smaller.says("η = 0.01 (■)", small.values["eta"])
    smaller.says("η = 0.1 (●)", large.values["eta"])
    ratio = large.late("phi").mean() / small.late("phi").mean()
    for phrase in ("in proportion to η²", "about 10 times"):
        smaller.holds(phrase, 1 / 1.5 < ratio / 10 < 1.5)
    assert kept.runs[1].late("phi").max() < kept.run.late("phi").min() / 10


def safety(used, weak, strong, settling, misplaced):
    runs = [run for stop in (used, weak, strong, settling, misplaced) for run in stop.runs]
    used.says("η = 0.02", *{run.values["eta"] for run in runs})
    weak.holds("below 60", weak.run.past("weak_violation") < 60)
    assert (abs(weak.run.past("weak_regret")) < 60).all()
    strong.says("reached 3,480", np.maximum(-strong.run.past("slack")[:-1], 0).sum())
    assert near(
        strong.run.late("strong_violation")[0], strong.run.row["strong_violation"] / 2, 0.02
    )
    settled = settling.run
    assert np.ptp(settled.late("strong_violation")) < 2 and abs(settled.shortfall) < 1e-3
    settling.says("at 316", settled.row["strong_violation"])
    biased = misplaced.runs[1]
    misplaced.says("0.54 over", np.diff(biased.late("strong_violation")).mean())
    freed = rlx.run("chain", "rpg-pd", eta=0.02, tau_dual=0, steps=3000, every=1000)
    assert np.diff(freed["strong_violation"])[-1] < 1


def logs(records, truth, frequencies, honest, more, own):
    means = truth.model.all_signals["reward"]
    truth.says("10 actions", len(means))
    truth.holds(
        "pays 1 or 0", set(rlx.simulate(truth.model, "uniform").log_table()["reward"]) == {0, 1}
    )
    truth.says(
        "Action 9 pays 60% of the time, and every other action 40%",
        means.argmax(),
        means.max(),
        *set(means[:-1]),
    )
    truth.says("earns 0.42", means.mean())
    seen, count = frequencies.model.all_signals["reward"], len(frequencies.model.log.state)
    frequencies.says("50 random actions, which is about 5 records", count, count / len(means))
    frequencies.says("Action 8 paid", seen.argmax())
    few, many = rlx.solve(honest.model), rlx.solve(more.model)
    frequencies.says(
        "value of 1 for it. It really earns 0.4", few.fitted_value, means[seen.argmax()]
    )
    honest.says("estimate is 0.49", few.value)
    assert few.bound < few.logged_value and many.bound > many.logged_value
    more.says("2,000 records", len(more.model.log.state))
    picked = np.ravel(many.policy).argmax()
    more.says(
        "action 9 and estimates it at 0.61, where the truth is 0.6",
        picked,
        many.value,
        means[picked],
    )
    more.says("confident of, 0.54", many.bound)
    for phrase in ("1. rlx", "2. rlx", "3. rlx", "--gamma 0.9"):
        own.holds(phrase, True)


def features(everything, nothing, root, fit, richer, finding):
    assert everything.run.shortfall < 0.01
    run = nothing.run
    nothing.says("same chance, 37%", *set(run.policy[1::2].round(9)))
    nothing.says("25% below", run.shortfall)
    right = np.linspace(0, 1, 201)
    blind = Evaluation(run.model, np.tile(np.c_[1 - right, right], len(run.model.start)))
    assert blind.value[blind.slack[:, 0] >= 0].max() <= run.row["value"]
    found = inspection(root.run.phase, root.run.timeline.step)
    best = (found.reward + found.price + found.entropy).reshape(-1, 2).argmax(axis=1)
    root.says("state 0", root.scene.state)
    root.says("action 0, is better", best[root.scene.state])
    fit.says("state 1", fit.scene.state)
    assert best[fit.scene.state] == 1 and "infeasible" not in richer.screen
    fit.says("misses 100%", fit.run.row["misfit"])
    one, some, each = (run.row["error"] for run in richer.runs)
    groups = int(richer.runs[1].timeline.config.features.name.partition("=")[2])
    richer.says("25% with one group (●), 11% with 6 (■), and 0.8%", one, some, groups, each)


def exploring(given, episodes, deeper, search):
    def depth(stop):
        return np.log2(len(stop.run.model.start) + 1) - 1

    def searching(stop):
        """Episodes until it stays with the best leaf. Step 0 is the uniform policy."""
        return np.flatnonzero(stop.run.past("value") < stop.run.optimum - 1e-9)[-1] + 1

    given.says("6 choices", depth(given))
    assert searching(given) == 1
    episodes.says("after 64 episodes", searching(episodes))
    deeper.says("depth of 7 it takes 128", depth(deeper), searching(deeper))
    deeper.holds("doubles", searching(deeper) == 2 * searching(episodes))
    values = deeper.run.past("value")[1 : searching(deeper)].round(9)
    deeper.holds("never visits a leaf twice", len(set(values)) == len(values))
    lab = search.lab
    assert depth(deeper) == lab.H
    search.says("of the 128", lab.leaves)
    search.says("64 queries", lab.q)
    search.says("only 65 leaves, and so find it at most 51%", lab.ceiling * lab.leaves, lab.ceiling)


@pytest.mark.parametrize("name", built_in_files())
def test_every_number_is_true(name):
    tour = built_in_tours()[name]
    pairs = zip(tour.stops, (None, *tour.stops), strict=False)
    stops = [Quoted(stop, x if x and x.asks else None) for stop, x in pairs if not stop.asks]
    globals()[name.replace("-", "_")](*stops)
    texts = tour.title, tour.summary, *(stop.unchecked for stop in stops)
    assert [text for text in texts if NUMBER.search(text)] == []
