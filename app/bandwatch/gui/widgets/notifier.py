"""Getting the attention of someone who is not looking: a sound and a desktop notification."""

import html
import sys

from PyQt6.QtCore import QMetaType, QObject, pyqtSignal
from PyQt6.QtWidgets import QApplication, QSystemTrayIcon, QWidget

from bandwatch.gui.settings import Preferences

_SERVICE = "org.freedesktop.Notifications"


class Notifier(QObject):
    alerted = pyqtSignal(str, str)

    def __init__(self, window: QWidget, settings: Preferences) -> None:
        super().__init__(window)
        self._window, self._settings = window, settings
        self._tray: QSystemTrayIcon | None = None

    def alert(self, title: str, text: str) -> None:
        if self._settings.sound:
            QApplication.beep()
        if self._settings.notifies:
            QApplication.alert(self._window)
            (self._over_dbus if sys.platform == "linux" else self._from_tray)(title, text)
        self.alerted.emit(title, text)

    def _over_dbus(self, title: str, text: str) -> None:
        """GNOME has no tray, and many desktops play a notification's sound but no bell."""
        from PyQt6.QtDBus import QDBusArgument, QDBusConnection, QDBusMessage

        path = "/" + _SERVICE.replace(".", "/")
        message = QDBusMessage.createMethodCall(_SERVICE, path, _SERVICE, "Notify")
        replaced = QDBusArgument(0, QMetaType.Type.UInt.value)
        actions = QDBusArgument([], QMetaType.Type.QStringList.value)
        hints = (
            {"sound-name": "dialog-warning"} if self._settings.sound else {"suppress-sound": True}
        )
        content = title, html.escape(text, quote=False)
        message.setArguments(["Bandwatch", replaced, "bandwatch", *content, actions, hints, -1])
        QDBusConnection.sessionBus().send(message)

    def _from_tray(self, title: str, text: str) -> None:
        self._tray = self._tray or QSystemTrayIcon(self._window.windowIcon(), self)
        self._tray.show()
        self._tray.showMessage(title, text)
