"""Keep a small history in the present format, which every later version must open. Run once per released format:

PYTHONPATH=tests python tests/history/freeze_format.py
"""

from pathlib import Path

from history.made_up import inspection, pocket
from shm_sql_store.schema import REVISION
from shm_sql_store.store import SqlStore

if __name__ == "__main__":
    folder = Path(__file__).parent / "formats" / REVISION
    folder.mkdir(parents=True)  # fails if it is there: a kept format is never written again
    store = SqlStore(f"sqlite:///{folder / 'history.db'}")
    store.save(inspection(0, pocket(), operator="day shift", tags=("batch-7",)))
    store.save(inspection(1, pocket(side=6), verified=False))
    store.save(inspection(1, pocket(side=6), pocket(-5, -20)))
    store.accept("coupon", ["D1"])
    store.export(folder / "export.zip")
