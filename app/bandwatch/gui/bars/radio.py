"""A line that keeps a working radio in sight while something else is on show."""

from PyQt6.QtWidgets import QFrame

from bandwatch.gui import theme
from bandwatch.gui.controllers.radio import Live
from bandwatch.gui.widgets.basic import button, row, text_label, timer
from bandwatch.gui.workspace import Workspace


class LiveBar(QFrame):
    """It also stays up for as long as the disk is full."""

    def __init__(self, workspace: Workspace, live: Live) -> None:
        super().__init__()
        self._workspace, self._live = workspace, live
        self.label, self.back = text_label(), button("Show the radio", live.show)
        layout = row(self.label, self.back)
        layout.setStretch(0, 1)
        layout.setContentsMargins(10, 4, 6, 4)
        self.setLayout(layout)
        live.changed.connect(self._follow)
        timer(self, 400, self._follow).start()
        self._follow()

    def _follow(self) -> None:
        live, colours = self._live, self._workspace.theme
        receiver, document, sentences = live.receiver, live.document, []
        if receiver is None or document is None:
            self.hide()
            return
        is_away = document is not self._workspace.document
        is_held_back = bool(live.log and live.log.is_held_back)
        if is_away:
            sentences.append(f"{receiver.history.name} is still {live.work or 'receiving'}.")
            if live.is_watching and document.survey and document.watched:
                sentences.append(f"{document.watched.coverage.summary}; {document.survey.tally}.")
        if is_away and receiver.fault:
            sentences.append(f"Radio lost. {receiver.fault}")
        if is_held_back:
            sentences.append("The disk is full: part of the run is in memory only.")
        self.label.setText(" ".join(sentences))
        theme.tint(self.label, colours.orange if receiver.fault or is_held_back else colours.green)
        self.back.setVisible(is_away)
        self.setVisible(bool(sentences))
