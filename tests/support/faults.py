"""The sandbox's faults, which a test can also choose and count."""

from collections import Counter

from surveys.sandbox.faults import Faults


class ScriptedFaults(Faults):
    def __init__(self, share=0, seed=0):
        super().__init__(share, seed)
        self.calls, self.injected, self._scripted = 0, Counter(), []

    def script(self, call, *faults):
        """Spoil the next calls whose operation or "METHOD path" contains `call`."""
        self._scripted += [(call, fault) for fault in faults]

    def draw(self, call):
        self.calls += 1
        fault = self._next_scripted(call) or super().draw(call)
        if fault:
            self.injected[fault] += 1
        return fault

    def _next_scripted(self, call):
        for position, (wanted, _) in enumerate(self._scripted):
            if wanted in call:
                return self._scripted.pop(position)[1]
        return None
