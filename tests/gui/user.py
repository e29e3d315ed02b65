"""Using the window as a person does: by mouse, keyboard and menu."""

from PyQt6.QtCore import QPointF, Qt
from PyQt6.QtWidgets import QDialog, QPlainTextEdit

LEFT, NONE = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier


class User:
    def __init__(self, qtbot, window):
        self.qtbot, self.window, self.workspace = qtbot, window, window.workspace
        self.chosen, self.messages = None, []
        self.workspace.said.connect(lambda text, is_error: self.messages.append(text))

    def wait(self, condition, timeout_s=90):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=timeout_s * 1000)

    def wait_to_hear(self, words, timeout_s=90):
        self.wait(lambda: any(words in text for text in self.messages), timeout_s)
        self.messages = [text for text in self.messages if words not in text]

    def wait_for_source(self, name):
        self.wait(lambda: self.workspace.source.name == name)

    def wait_for_picture(self):
        picture = self.window.scope.waterfall.picture
        self.qtbot.wait(50)
        self.wait(lambda: picture.shown and all(map(picture.tiles.is_complete, picture.shown)))
        self.qtbot.wait(200)

    def wait_for_events(self, count):
        self.wait(
            lambda: self.window.events.rows.rowCount() == count and not self.workspace.tasks.shown
        )

    def press(self, widget):
        self.qtbot.mouseClick(widget, LEFT)

    def tool(self, name):
        self.press(self.window.menus.toolbar.widgetForAction(self.window.menus.actions[name]))

    def menu(self, name):
        self.window.menus.actions[name].trigger()

    def enter(self, field, text):
        field.selectAll()
        self.qtbot.keyClicks(field, text)
        self.qtbot.keyClick(field, Qt.Key.Key_Return)

    def dialog(self):
        self.wait(lambda: any(d.isVisible() for d in self.window.findChildren(QDialog)))
        return next(d for d in self.window.findChildren(QDialog) if d.isVisible())

    def give_details(self, notes, **lines):
        dialog = self.dialog()
        for name, text in lines.items():
            dialog.lines[name].setText(text)
        dialog.findChild(QPlainTextEdit).setPlainText(notes)
        dialog.accept()

    def point(self, offset_hz, seconds):
        view = self.window.scope.waterfall
        return view.mapFromScene(view.box.mapViewToScene(QPointF(offset_hz, seconds)))

    def click_waterfall(self, offset_hz, seconds):
        viewport = self.window.scope.waterfall.viewport()
        self.qtbot.mouseClick(viewport, LEFT, pos=self.point(offset_hz, seconds))

    def drag(self, start, end, modifier=NONE):
        self.drag_between(self.point(*start), self.point(*end), modifier)

    def press_twice(self, widget, point):
        self.qtbot.mouseClick(widget, LEFT, pos=point)
        self.qtbot.mouseDClick(widget, LEFT, pos=point)
        self.qtbot.mouseRelease(widget, LEFT, pos=point)

    def drag_between(self, first, last, modifier=NONE):
        viewport = self.window.scope.waterfall.viewport()
        self.qtbot.mousePress(viewport, LEFT, modifier, first)
        for position in ((first + last) / 2, last):
            self.qtbot.wait(30)
            self.qtbot.mouseMove(viewport, position)
        self.qtbot.mouseRelease(viewport, LEFT, modifier, last)
