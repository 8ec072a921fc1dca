"""A screen that fits itself to a window before the layout, and loses no pane's update."""

from textual.geometry import Size
from textual.screen import Screen


class FittedScreen(Screen[None], inherit_bindings=False):
    def fit(self, window: Size) -> None:
        """Show and hide panes to suit the window."""

    async def until_mounted(self) -> None:
        await self._mounted_event.wait()

    def _refresh_layout(self, size: Size | None = None, scroll: bool = False) -> None:
        # The resize event comes too late: the old size's panes would be laid out once before it.
        if size is not None:
            self.fit(size)
        super()._refresh_layout(size, scroll)

    def _compositor_refresh(self) -> None:
        # During a batch update Textual would draw the frame and discard it, so defer the drawing.
        if self.app._batch_count:
            self._dirty_widgets.add(self)
        else:
            super()._compositor_refresh()

    def _on_timer_update(self) -> None:
        # When part of the screen itself is refreshed, Textual drops its panes' pending updates.
        # A dialog gets such a refresh whenever the page behind it changes.
        if self._repaint_required and not self._layout_required:
            self._compositor.update_widgets(self._dirty_widgets)
        super()._on_timer_update()
        # On a screen that is behind another, each repaint would otherwise request a full repaint.
        self._repaint_required &= self.is_active
