from ..outputs import Output, opening_outputs
from ..run import Parameters, Run
from .base import Command


class Demo(Command):
    title = "Demo"
    help = (
        "Draws a façade behind a tree, places it on the map and finds its windows. Use it to see "
        "what the results look like, and try the other algorithms on its picture."
    )
    on_input = False
    reports_totals = True

    def add_inputs(self) -> None:
        pass

    def results(self) -> list[Output]:
        return [Output("PICTURE", "Picture", "placed.tif"), *opening_outputs()]

    def arguments(self, run: Run) -> Parameters:
        return {}
