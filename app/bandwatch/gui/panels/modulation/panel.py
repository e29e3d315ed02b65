"""The Modulation panel: what the glimpse agent makes of the selection."""

from bisect import bisect_left
from functools import partial
from typing import Any

from PyQt6.QtGui import QShowEvent
from PyQt6.QtWidgets import QWidget

from bandwatch.anomaly.events.event import Event, Reason
from bandwatch.dsp.bands import Band, width
from bandwatch.errors import BandwatchError
from bandwatch.glimpse import MIN_SAMPLES, TARGETS, Identification, Search
from bandwatch.gui.background.requests import Examine, FindTarget
from bandwatch.gui.panels.modulation.scf_view import PlaneView, ProfileView
from bandwatch.gui.widgets.basic import button, check_box, column, combo_box, row, text_label, timer
from bandwatch.gui.widgets.following import follow_playing
from bandwatch.gui.workspace import Workspace
from bandwatch.survey.modulation import Modulation, Question, event_samples
from bandwatch.survey.suggesting import clues_of_emitter, clues_of_signal, suggestions
from bandwatch.survey.survey import Survey
from bandwatch.units import counted, format_frequency, format_hz

_EMPTY = "Select an event, or drag over a signal on the waterfall, to see what it is."
_FOLLOWED_SAMPLES = 1 << 19
_RECENT_EVENTS = 200
_CAPTIONS = {
    False: "A bright spot over the bottom line is a rhythm in the signal, such as its symbol rate.",
    True: "A bright spot is a mirror symmetry, which a carrier or BPSK has and QPSK lacks.",
}


class ModulationPanel(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._question = workspace, Question(range(0))
        self.modulation: Modulation | None = None
        self._answered: Examine | None = None  # by what is on show
        self.plane = PlaneView(workspace)
        self.profile = ProfileView(workspace, self.plane)
        self.verdict, self.steps = text_label(_EMPTY), text_label(faint=True)
        self.suggested = text_label(faint=True)
        self._readout = text_label(faint=True, wrap=False)
        self.plane.pointed.connect(self._readout.setText)
        self.target = combo_box(
            {"Any target": None} | {name: name for name in TARGETS},
            None,
            lambda name: self._change(target=name),
            "The modulation that the agent looks for.",
        )
        self.kind = combo_box(
            {"Auto plane": None, "Ordinary": False, "Conjugate": True},
            None,
            lambda conjugate: self._change(conjugate=conjugate),
            "The ordinary plane shows symbol rates. The conjugate one tells BPSK from QPSK.",
        )
        coherence = check_box(
            "Coherence",
            True,
            lambda on: self._change(coherence=on),
            "Divide by the spectrum, so that weak signals show as clearly as strong ones.",
        )
        self.find_button = button(
            "Find",
            self.find_target,
            "Search the whole recording for the target, and mark the hits on the timeline.",
        )
        self.replay_button = button(
            "Replay", self.replay, "Show the agent's five glimpses one by one."
        )
        plots = row(self.plane, self.profile)
        plots.setSpacing(0)
        layout = column(
            row(self.target, self.kind, coherence, None, self.find_button),
            self.verdict,
            self.suggested,
            plots,
            self.steps,
            row(self._readout, None, self.replay_button),
            margin=6,
        )
        layout.setStretchFactor(plots, 1)
        self.setLayout(layout)
        self._shown_steps = 0
        self._replay = timer(self, 600, lambda: self._show_steps(self._shown_steps + 1))
        follow_playing(self, workspace, "examine", self._ask)
        workspace.opened.connect(lambda: self._show(None, _EMPTY))
        workspace.selected.connect(self._ask)

    def showEvent(self, event: QShowEvent | None) -> None:
        self._ask()

    def replay(self) -> None:
        self._replay.start()
        self._show_steps(1)

    def find_target(self) -> None:
        workspace, job = self._workspace, self._workspace.job
        target = self._question.target
        if target is None or job.source.is_live:
            raise BandwatchError("Open a recording and choose a target, such as BPSK, to find.")

        def done(hits: list[Search]) -> None:
            workspace.hits[job] = hits
            workspace.say(
                f"{target} is in {counted(len(hits), 'window')}, marked in pink on the timeline."
            )

        workspace.tasks.start(FindTarget(job.source, target), done, title="Searching", key="find")

    def _change(self, **changes: Any) -> None:
        self._question = self._question._replace(**changes)
        self._ask()

    def _ask(self) -> None:
        workspace = self._workspace
        selection, source = workspace.selection, workspace.source
        if not self.isVisible():
            workspace.tasks.cancel("examine")
            return
        if workspace.is_playing:
            samples, band_hz, event = _passing(workspace)
        elif selection:
            samples = event_samples(selection.event) if selection.event else selection.samples
            band_hz, event = selection.band_hz, None
        else:
            workspace.tasks.cancel("examine")
            self._show(None, _EMPTY)
            return
        request = Examine(source, self._question._replace(samples=samples, band_hz=band_hz))
        if event and request == self._answered:  # it has passed, and there is nothing new in it
            return
        workspace.tasks.start(
            request,
            partial(self._answer, request, event),
            on_error=partial(self._show, None),
            key="examine",
        )

    def _answer(self, request: Examine, followed: Event | None, modulation: Modulation) -> None:
        found, workspace = modulation.identification, self._workspace
        if found.is_named and workspace.selection:
            workspace.named = found
        account = self._describe(modulation, is_placed=not followed)
        if followed:
            place = format_frequency(followed.frequency_hz, followed.bandwidth_hz / 50 or 1)
            self._show(modulation, f"The event at {place}: {account}")
        elif workspace.selection:
            self._show(modulation, account[0].upper() + account[1:], self._suggest(found))
        else:
            self._show(modulation, f"The strongest signal now: {account}")
        self._answered = request

    def _show(self, modulation: Modulation | None, verdict: str, suggested: str = "") -> None:
        self.modulation, self._answered = modulation, None
        self.verdict.setText(verdict)
        self.suggested.setText(suggested)
        self.suggested.setVisible(bool(suggested))
        self.replay_button.setEnabled(modulation is not None)
        for view in (self.plane, self.profile):
            view.show_plane(modulation.plane if modulation else None)
        self._show_steps(len(modulation.search.glimpses) if modulation else 0)

    def _show_steps(self, count: int) -> None:
        modulation, path = self.modulation, self.plane.path
        glimpses = modulation.search.glimpses if modulation else ()
        self._shown_steps, path.glimpses = count, glimpses[:count]
        if count >= len(glimpses):
            self._replay.stop()
        beliefs = ", ".join(f"{glimpse.probability:.0%}" for glimpse in path.glimpses)
        self.steps.setText(
            f"{_CAPTIONS[modulation.conjugate]} The agent looked in the numbered boxes, and after "
            f"each rated {modulation.search.target} at {beliefs}."
            if modulation and beliefs
            else ""
        )
        path.conjugate = bool(modulation and modulation.conjugate)
        path.update()

    def _describe(self, modulation: Modulation, *, is_placed: bool) -> str:
        search, found = modulation.search, modulation.identification
        if not self._question.target:
            place = format_frequency(found.frequency_hz, found.bandwidth_hz / 50 or 1)
            return f"{found.account}." + f" At {place}." * is_placed
        text = f"{search.target} {'found' if search.detected else 'not found'}"
        text += f" ({search.probability:.0%})"
        if search.detected and search.frequency_hz is not None:
            step_hz = width(modulation.plane.frequency_hz) / 500
            text += f" at {format_frequency(modulation.center_hz + search.frequency_hz, step_hz)}"
        if search.symbol_rate_hz:
            text += f", {format_hz(search.symbol_rate_hz, 'Bd', 4)}"
        return f"{text}."

    def _suggest(self, found: Identification) -> str:
        workspace = self._workspace
        event, survey = workspace.selection and workspace.selection.event, workspace.job.survey
        emitter = survey.emitter_of(event) if survey and event else None
        if survey and emitter and not workspace.is_playing:
            return "\n".join(suggestions(clues_of_emitter(emitter, lambda _: survey, found)))
        is_tuned = workspace.source.segment_at(workspace.focus).center_frequency_hz is not None
        return "\n".join(suggestions(clues_of_signal(found, is_tuned)))


def _passing(workspace: Workspace) -> tuple[range, Band | None, Event | None]:
    """The selected band as it passes; or else an event, or the whole band."""
    samples, survey = workspace.passing[-_FOLLOWED_SAMPLES:], workspace.job.survey
    if workspace.selection:
        return samples, workspace.selection.band_hz, None
    event = _newest(survey, workspace.visible, workspace.passing) if survey else None
    if event is None:
        return samples, None, None
    held = range(event.start, min(event.stop, samples.stop))[-_FOLLOWED_SAMPLES:]
    return held if len(held) >= MIN_SAMPLES else event_samples(event), event.band_hz, event


def _newest(survey: Survey, visible: range, passing: range) -> Event | None:
    """The clearest of those that are passing, or else the last that did and is still on show.

    Not a raised floor, in which the site's own bursts would be named.
    """
    begun = bisect_left(survey.events, passing.stop, key=lambda event: event.start)
    shown = (
        each
        for each in survey.events[max(0, begun - _RECENT_EVENTS) : begun]
        if each.stop > visible.start and each.reason.is_signal and each.reason is not Reason.FLOOR
    )
    return max(shown, key=lambda each: (min(each.stop, passing.start), each.score), default=None)
