"""The jobs of one scenario: data, then fits, then scores, selections and explanations."""

from dataclasses import dataclass, field, replace
from functools import cached_property

from bakeoff import registry
from bakeoff.cache.blocks import Blocks, partition
from bakeoff.config.document import Document
from bakeoff.config.grid import Cell
from bakeoff.config.loading import blaming
from bakeoff.config.schema import DEFAULT_SEEDS, Config
from bakeoff.errors import SettingError
from bakeoff.execution.planning import sizes
from bakeoff.execution.planning.plan import Jobs
from bakeoff.execution.planning.stan import toolchain_for
from bakeoff.execution.planning.trial import Tryout, try_out
from bakeoff.execution.planning.vetting import amounts_for, prepare, vet
from bakeoff.execution.planning.worlds import world_for
from bakeoff.execution.stages.data import DataTask, TruthTask
from bakeoff.execution.stages.explain import ExplainTask
from bakeoff.execution.stages.fit import FitTask, Splits
from bakeoff.execution.stages.lending import Lender
from bakeoff.execution.stages.score import ScoreTask
from bakeoff.execution.stages.select import SelectTask
from bakeoff.metrics.base import Metric
from bakeoff.models.base import Model, models_in
from bakeoff.models.compose.wrapper import Wrapper
from bakeoff.policy.settings import DecisionSettings
from bakeoff.study.references import References
from bakeoff.study.results import Case, Entry
from bakeoff.study.samples import Samples
lazy from bakeoff.explain.exactness import check_exact

BASELINE = "constant"
TYPICAL_FITS = {"outer": 6, "inner": 10, "none": 1, "scores": 5}


@dataclass(frozen=True)
class StudyPlanner:
    config: Config
    document: Document
    jobs: Jobs
    metric_groups: list[dict[str, Metric]]
    """Each group is scored by its own jobs, so that editing one leaves the others alone."""
    alike: dict[object, list[CasePlanner]] = field(default_factory=dict)
    """The cells of a scenario that differ only in their numbers. They share a trial fit."""


class CasePlanner:
    def __init__(self, study: StudyPlanner, family: str, cell: Cell) -> None:
        self.study, self.family, self.cell = study, family, cell
        self.config, self.jobs, self.name = study.config, study.jobs, cell.name(family)
        within = f" (in {self.name})" if cell.varied else ""
        with blaming(study.document, "scenarios", family, context=within):
            self.setup_path, self.design = prepare(self.jobs, cell.scenario)
        shape = replace(self.design, n_rows=0, n_test=None, edges=None, notes=())
        self.alike = study.alike.setdefault((family, shape), [])
        self.alike.append(self)
        if self.config.explain:
            with blaming(study.document, "explain"):
                self.config.explain.check(self.design)
        self.first_to_fit: dict[tuple[str, Splits], Blocks] = {}
        fresh = self.design.fresh_rows
        self.seeds = self.config.seeds or tuple(range(1, (DEFAULT_SEEDS if fresh else 1) + 1))
        in_all = len(self.seeds) * sum(map(len, self.config.scenarios.values()))
        self.per_job = self.config.seeds_per_job or sizes.seeds_per_job(self.design, in_all)
        self.blocks = partition(self.seeds, self.per_job)
        self.world = world_for(self.jobs, cell.scenario)
        task = DataTask(cell.scenario, self.setup_path, self.world)
        label, size = f"data for {self.name}", sizes.of_data(self.design)
        data = self.jobs.add("data", task, label, size, self.blocks, [self.world])
        self.samples = Samples(data, self.setup_path)

    @cached_property
    def terms(self) -> References:
        """With the decision alone."""
        with blaming(self.study.document, "decision"):
            decision = DecisionSettings()
            if self.design.treatment is not None:
                decision = self.config.decision.for_offers(self.design.offers)
            amounts = amounts_for(self.jobs, self.cell.scenario, self.setup_path, decision.columns)
        # The population only scales the totals, so it stays out of the jobs' keys.
        decision = decision.model_copy(update={"population": None})
        about_rows = self.design.offers, self.design.fresh_rows, amounts
        return References(self.samples, None, None, decision, *about_rows)

    def case(self) -> Case:
        truth = nuisance = None
        if self.design.truth_known and self.design.treatment is not None:
            task = TruthTask(self.cell.scenario, self.setup_path, self.world)
            label, size = f"truth of {self.name}", sizes.Size(2_000_000)
            truth = self.jobs.add("truth", task, label, size, after=[self.world])
        if self.design.needs_evidence:
            nuisance = self._nuisance("scores")
        references = replace(self.terms, truth=truth, nuisance=nuisance)
        entries = tuple(self._entry(*named, references) for named in self._models().items())
        return Case(
            name=self.name,
            family=self.family,
            cell=self.cell.varied,
            scenario=self.cell.scenario,
            design=self.design,
            seeds=self.seeds,
            samples=self.samples,
            references=references,
            entries=entries,
            select_blocks=self._selection(entries, references) if nuisance else None,
        )

    def fit(self, name: str, model: Model, columns: tuple[str, ...], splits: Splits) -> Blocks:
        toolchain, compiled = toolchain_for(self.jobs, model, self.design, name)
        terms = self.terms if model.needs_decision else None
        limit = self.config.time_limit
        lenders = self._lenders(model) if splits == "outer" else ()
        task = FitTask(model, columns, self.samples, toolchain, splits, limit, terms, lenders)
        n_fits = 1 if self.design.fresh_rows else TYPICAL_FITS[splits]
        size = sizes.of_fit(self.design, len(columns), n_fits, model.predicts)
        # One seed's fit on all rows is enough to decide with.
        blocks = partition(self.seeds[:1], 1) if splits == "none" else self.blocks
        # Two jobs that want the same shared fit at once would leave a core waiting.
        inner = models_in(model)
        shared = [
            (self.jobs.hasher.key((work, columns)).digest, splits)
            for part in inner
            if (work := part.shared_work()) is not None
        ]
        after = [self.samples.blocks, *compiled, *map(self.first_to_fit.get, shared)]
        after += [blocks for _, _, blocks in lenders]
        # So would a long job that starts last.
        effort = n_fits * sum(part.effort for part in inner)
        size = replace(size, effort=effort * (10 if self._explains(name) else 1))
        fits = self.jobs.add("fit", task, f"fitting {name} to {self.name}", size, blocks, after)
        self.first_to_fit = dict.fromkeys(shared, fits) | self.first_to_fit
        return fits

    def _lenders(self, model: Model) -> tuple[Lender, ...]:
        among, named = getattr(model, "among", ()), self._models().items()
        each = [(name, own, own.columns(self.design)) for name, own in named if own in among]
        return tuple((own, seen, self.fit(name, own, seen, "outer")) for name, own, seen in each)

    def trial(self, model: Model, columns: tuple[str, ...]) -> Tryout:
        return Tryout(model, columns, self.cell.scenario, self.design, self.setup_path, self.seeds)

    def _models(self) -> dict[str, Model]:
        """Without the truth, a constant effect is always a candidate."""
        models = dict(self.config.models)
        if self.design.needs_evidence:
            baseline = registry.load(registry.MODELS[BASELINE])
            if not isinstance(models.setdefault(BASELINE, baseline()), baseline):
                with blaming(self.study.document, "models", BASELINE):
                    raise SettingError("this name is kept for the constant effect. Use another.")
        return models

    def _nuisance(self, splits: Splits) -> Blocks:
        model = registry.load(registry.NUISANCE)()
        return self.fit("the nuisance model", model, self.design.default_covariates, splits)

    def _entry(self, name: str, model: Model, references: References) -> Entry:
        several = len(self.config.scenarios) > 1
        within = f" (in scenario {self.family})" if several else ""
        with blaming(self.study.document, "models", name, context=within):
            if isinstance(model, Wrapper) and model.needs_decision:
                raise SettingError("a rule takes no `tune`, `select` or `interactions`. Remove it.")
            columns, adjustment = vet(self.jobs, model, self.design)
            if self is self.alike[0]:
                trials = [cell.trial(model, columns) for cell in self.alike]
                try_out(self.jobs, trials, self.config.time_limit)
        fits = self.fit(name, model, columns, "outer")
        after = [fits, self.samples.blocks, references.truth, references.nuisance]
        label, size = f"scoring {name} on {self.name}", sizes.of_score(self.design)
        scores = tuple(
            self.jobs.add(
                "score", ScoreTask(group, fits, references), label, size, self.blocks, after
            )
            for group in self.study.metric_groups
        )
        # A policy that sees a consequence of the treatment would be credited with the noise.
        is_legitimate = set(columns) <= set(self.design.default_covariates)
        is_candidate = self.design.needs_evidence and model.predicts and is_legitimate
        # A constant ranks no one, so it is never the choice inside a fold.
        can_target = is_candidate and name != BASELINE
        inner = self.fit(name, model, columns, "inner") if can_target else None
        entry = Entry(name, model, columns, adjustment, self.samples, fits, scores, inner)
        # The page must draw the rule that `decide` follows, which may learn from a test file too.
        if model.uses_decision and can_target and self.design.n_test:
            entry = replace(entry, final_blocks=self.fit(name, model, columns, "none"))
        return replace(entry, explain_blocks=self._explanation(entry))

    def _explains(self, name: str) -> bool:
        asked = self.config.explain
        return asked is not None and name in (asked.models or self._models())

    def _explanation(self, entry: Entry) -> Blocks | None:
        asked = self.config.explain
        if not (asked and entry.model.predicts and self._explains(entry.name)):
            return None
        with blaming(self.study.document, "explain", context=f" (for model {entry.name})"):
            check_exact(asked, entry.model, self.design)
        # Which models and how many seeds are explained changes no single explanation.
        settings = asked.model_copy(update={"models": None, "seeds": 1})
        offer = asked.offer_in(self.design)
        task = ExplainTask(settings, entry.fit_blocks, entry.columns, self.samples, offer)
        size = replace(sizes.of_fit(self.design, len(entry.columns), 50), bytes_per_seed=1_000_000)
        blocks = partition(self.seeds[: asked.seeds], self.per_job)
        label, after = (
            f"explaining {entry.name} on {self.name}",
            [entry.fit_blocks, self.samples.blocks],
        )
        return self.jobs.add("explain", task, label, size, blocks, after)

    def _selection(self, entries: tuple[Entry, ...], references: References) -> Blocks:
        valued = [e for e in entries if e.inner_blocks or e.name == BASELINE]
        candidates = {e.name: (e.fit_blocks, e.inner_blocks) for e in valued}
        adjusted = None if self.design.equal_chances else self.design.default_covariates
        task = SelectTask(references, self._nuisance("inner"), candidates, adjusted)
        after = [self.samples.blocks, references.nuisance, task.inner_nuisance]
        after += [blocks for pair in candidates.values() for blocks in pair]
        size = sizes.of_summary([self.design], 1, 2 * len(candidates))
        return self.jobs.add("select", task, f"selecting on {self.name}", size, self.blocks, after)
