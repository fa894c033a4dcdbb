"""Model files, and running them."""

from functools import lru_cache
from pathlib import Path

import cv2
import onnxruntime

from facade_gis.core.errors import InputError

SHIPPED = Path(__file__).parents[1] / "data" / "facade.onnx"  # the default model
_MAX_BYTES = 100_000_000  # of a model file; a choice
_threads = 0  # all cores

onnxruntime.disable_telemetry_events()  # for a script that imported onnxruntime before us


def use_one_core() -> None:
    """Limit onnxruntime and OpenCV to one thread, for a worker in a pool."""
    global _threads
    _threads = 1
    cv2.setNumThreads(1)


def session(model: Path | None) -> onnxruntime.InferenceSession:
    """Return the shipped network, or one from `train`."""
    path = model or SHIPPED
    try:
        stat_result = path.stat()
        if stat_result.st_size > _MAX_BYTES:
            raise InputError(f"{path} is too large to be a model file")
        return _loaded(path.absolute(), stat_result.st_mtime_ns, _threads)
    except OSError as error:
        raise InputError(f"the model {path} cannot be read: {error.strerror}") from error


@lru_cache(3)
def _loaded(path: Path, changed: int, threads: int) -> onnxruntime.InferenceSession:
    options, content = onnxruntime.SessionOptions(), path.read_bytes()
    options.intra_op_num_threads, options.log_severity_level = threads, 4
    # Spinning threads would take the cores from the stages that follow.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    if path != SHIPPED:
        from facade_gis.vision.model_files import check

        check(content, path.name)
    try:
        return onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's errors share no other base
        raise InputError(f"the model {path.name} is damaged") from error
