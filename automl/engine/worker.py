"""The process of a local worker."""

import numpy as np

from automl.engine.child import Parent
from automl.engine.trial import Evaluator


def main() -> None:
    parent = Parent()
    workload, device = parent.inbox.get()
    evaluator = Evaluator(np.load(parent.scratch / "x.npy", mmap_mode="r"), workload, device)
    while True:
        for job in parent.inbox.get():
            parent.send(("started", job.number))
            parent.send(("result", evaluator.run(job)))
        parent.send(("done", None))


if __name__ == "__main__":
    main()
