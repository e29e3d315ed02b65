"""The controls that say where the technician is."""

from PyQt6.QtWidgets import QComboBox, QLineEdit, QWidget

from bandwatch.errors import RadioError
from bandwatch.gui.controllers.positioning import Positioner
from bandwatch.gui.widgets.basic import button, column, combo_box, row, text_label
from bandwatch.gui.workspace import Workspace
from bandwatch.radio.gps import BAUDS, serial_ports
from bandwatch.sources.track import Position


class _Ports(QComboBox):
    """Lists them anew each time that it is opened. One that is not listed can be typed."""

    def showPopup(self) -> None:  # noqa: N802
        chosen = self.currentText()
        self.clear()
        self.addItems(serial_ports())
        self.setCurrentText(chosen)
        super().showPopup()


class Here(QWidget):
    def __init__(self, workspace: Workspace, positioner: Positioner) -> None:
        super().__init__()
        self._positioner, settings = positioner, workspace.settings
        self.port, self.position = _Ports(), QLineEdit()
        self.port.setEditable(True)
        self.port.setCurrentText(settings.gps_port)
        if field := self.port.lineEdit():
            field.setPlaceholderText("Serial port")
        bauds = {f"{baud} baud": baud for baud in BAUDS}
        self.baud = combo_box(bauds, settings.gps_baud, lambda baud: None)
        self.switch = button("Disconnect", self._switch, "Read an NMEA receiver on that port.")
        self.position.editingFinished.connect(self._type)
        gps = row(text_label("GPS", tight=True), self.port, self.baud, self.switch)
        gps.setStretchFactor(self.port, 1)
        self.setLayout(column(gps, row(text_label("I am at", tight=True), self.position)))
        positioner.changed.connect(self._show)
        self._show()

    def _switch(self) -> None:
        try:
            if self._positioner.gps:
                self._positioner.stop_gps()
            elif port := self.port.currentText().strip():
                self._positioner.start_gps(port, BAUDS[self.baud.currentIndex()])
            else:
                raise RadioError("Choose the GPS receiver's serial port first.")
        finally:
            self._show()

    def _type(self) -> None:
        """What cannot be read leaves no position, and not the one before."""
        if self.position.isModified():
            text = self.position.text().strip()
            self._positioner.type(None)
            self.position.setText(text)
            if text:
                self._positioner.type(Position.parse(text))

    def _show(self) -> None:
        gps = self._positioner.gps
        self.switch.setText("Disconnect" if gps else "Connect")
        self.position.setReadOnly(gps is not None)
        self.position.setPlaceholderText(gps.status if gps else "Latitude, longitude")
        self.position.setText(str(self._positioner.position or ""))
        for choice in (self.port, self.baud):
            choice.setEnabled(gps is None)
