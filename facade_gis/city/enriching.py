"""Each building's openings: found on the shelf, fitted to its walls, cut, and accounted for."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import shapely

from facade_gis.city.cutting import cut
from facade_gis.city.fitting import ALREADY, Fitter, Hole
from facade_gis.city.matching import REACH, Fit, on_side
from facade_gis.city.model import DOOR, WALL, WINDOW, Body, Broken, Building, Change, Ring
from facade_gis.city.sheets import Opening, Openings, Sheet
from facade_gis.city.sides import Side, kind_by_slope, sides_of
from facade_gis.city.survey import Neighbourhood
from facade_gis.city.verdicts import WallResult, judged, totals_of

CUT = "cut"


@dataclass
class BodyResult:
    body: Body
    walls: list[WallResult] = field(default_factory=list)
    problem: str | None = None
    change: Change | None = None

    def surfaces(self) -> Iterator[tuple[str | None, list[Ring]]]:
        """Yield the kind and rings of each face as it is now, but for the new openings."""
        if not (self.change and self.walls):
            return
        for index, face in enumerate(self.body.faces):
            for piece in self.change.replaced.get(index, [face]):
                yield self.change.kinds.get(index, face.kind), piece.rings
        yield from ((WALL, [ring]) for filling in self.change.fillings for ring in filling.reveals)


@dataclass
class Enricher:
    source: Openings
    neighbours: Neighbourhood
    recess: float
    lod3_only: bool

    def enrich(self, building: Building) -> list[BodyResult]:
        """Give a building with any new opening a LoD3 of all its parts."""
        verdicts: dict[int, str] = {}
        results = [self._body(body, verdicts) for body in building.bodies]
        try:
            if problem := next(filter(None, (result.problem for result in results)), None):
                raise Broken(problem)
            if any(result.change and result.change.fillings for result in results):
                changes = {index: r.change for index, r in enumerate(results) if r.change}
                building.apply(changes, lod3_only=self.lod3_only)
        except Broken as error:
            verdicts = dict.fromkeys(verdicts, "its building is broken")
            results = [BodyResult(body, problem=str(error)) for body in building.bodies]
        self.source.openings.judge(verdicts)
        return results

    def _body(self, body: Body, verdicts: dict[int, str]) -> BodyResult:
        try:
            sides = sides_of(body, self.neighbours.frames)
            if not sides:
                return BodyResult(body, change=None if body.stands_for_parts else Change())
            corners = np.array([side.reach(REACH) for side in sides])
            around = (*corners[:, :2].min(0), *corners[:, 2:].max(0))
            # Heights that count from 0 are meant from the base, unless that is near 0 itself.
            base = min(side.base_height for side in sides)
            base = base if abs(base) > 1 and self.source.may_float else 0
            fitters = self._fitted(sides, around, base, verdicts)
            sheets = [Sheet(*values) for _, values, _ in self.source.sheets.near(around)]
            walls = [judged(side, fitters.get(side.id), sheets, base) for side in sides]
            change = cut(body, [(w.side, w.holes) for w in walls if w.holes], self.recess)
        except Broken as error:
            return BodyResult(body, problem=str(error))
        except shapely.errors.GEOSException:
            return BodyResult(body, problem="its walls are not valid polygons")
        frame, inside_out = sides[0].frame, sides[0].inside_out
        change.kinds = {
            index: kind_by_slope(face, frame, inside_out)
            for index, face in enumerate(body.faces)
            if face.kind is None
        }
        change.attributes = totals_of(body, walls)
        return BodyResult(body, walls, change=change)

    def _fitted(
        self, sides: list[Side], around: Any, base: float, verdicts: dict[int, str]
    ) -> dict[str, Fitter]:
        waiting = [
            (key, Opening(*values), verdict)
            for key, values, verdict in self.source.openings.near(around)
            if not {CUT, ALREADY} & {verdict, verdicts.get(key)}
        ]
        # What is seen goes before what is inferred, and a user's own before both.
        waiting.sort(key=lambda pair: (pair[1].inferred, -(pair[1].confidence or 2)))
        lines = shapely.STRtree(shapely.box(*np.array([side.reach(REACH) for side in sides]).T))
        fitters: dict[str, Fitter] = {}
        for key, opening, earlier in waiting:
            near = lines.query(shapely.Point(np.mean(opening.points, 0)[:2])).tolist()
            tried = [on_side(opening, sides[index], base) for index in sorted(near)]
            found = [fit for fit in tried if isinstance(fit, Fit)]
            if not found:
                if not earlier and (causes := [why for why in tried if isinstance(why, str)]):
                    verdicts.setdefault(key, min(causes))
                continue
            _, side, shape, out = max(found, key=lambda fit: fit.score)
            if not opening.object_id and self.neighbours.has_rival(side, shape, out):
                continue
            if side.id not in fitters:
                fitters[side.id] = Fitter(side, self.recess)
            values = {
                "class": opening.name,
                "confidence": opening.confidence,
                "inferred": opening.inferred,
            }
            attributes = {name: value for name, value in values.items() if value is not None}
            hole = Hole(shape, DOOR if opening.name == "door" else WINDOW, attributes)
            verdicts[key] = fitters[side.id].add(hole) or CUT
        return fitters
