"""A line that keeps a working radio in sight while something else is on show."""

from PyQt6.QtWidgets import QFrame

from bandwatch.gui import theme
from bandwatch.gui.controllers.radio import RadioController
from bandwatch.gui.widgets.basic import button, row, text_label, timer
from bandwatch.gui.workspace import Workspace


class RadioBar(QFrame):
    """It also stays up while recording, and while something keeps a watch from its work."""

    def __init__(self, workspace: Workspace, radio: RadioController) -> None:
        super().__init__()
        self._workspace, self._radio = workspace, radio
        self.label, self.back = text_label(), button("Show the radio", radio.show)
        layout = row(self.label, self.back)
        layout.setStretch(0, 1)
        layout.setContentsMargins(10, 4, 6, 4)
        self.setLayout(layout)
        radio.changed.connect(self._follow)
        timer(self, 400, self._follow).start()
        self._follow()

    def _follow(self) -> None:
        radio, colours = self._radio, self._workspace.theme
        receiver, job, caveats = radio.receiver, radio.job, radio.caveats
        is_away, sentences = job not in (None, self._workspace.job), []
        if receiver and job and is_away:
            sentences.append(f"{receiver.history.name} is still {radio.work or 'receiving'}.")
            if radio.is_watching and job.survey:
                sentences.append(f"{job.coverage.summary}; {job.survey.tally}.")
        sentences += filter(None, [radio.recording.progress])
        self.label.setText(" ".join([*sentences, *caveats]))
        theme.tint(self.label, colours.orange if caveats else colours.green)
        self.back.setVisible(is_away)
        self.setVisible(bool(sentences or caveats))
