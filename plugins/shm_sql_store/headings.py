"""The columns of each table that `shm history` prints, by the keys of their rows."""

WHEN = {"measured_at": "MEASURED (UTC)", "cycles": "CYCLES"}
LISTING = {
    "id": "ID",
    "asset": "ASSET",
    **WHEN,
    "verdict": "VERDICT",
    "findings": "FINDINGS",
    "largest_size": "LARGEST mm",
    "standing": "STANDING",
    "sensors": "SENSOR",
    "model": "MODEL",
    "tags": "TAGS",
}
FLEET = {
    "asset": "ASSET",
    "verdict": "VERDICT",
    "remaining_cycles": "CYCLES LEFT",
    "least_remaining_cycles": "AT LEAST",
    "grown": "GROWN",
    "new": "NEW",
    "not_inspected": "NOT INSPECTED",
    "largest_size": "LARGEST mm",
    "peak_stress": "PEAK MPa",
    "stiffness_loss": "STIFFNESS LOST",
    "measured_at": "MEASURED (UTC)",
    "standing": "STANDING",
    "id": "ID",
}
TREND = {
    "label": "DEFECT",
    "id": "ID",
    **WHEN,
    "status": "STATUS",
    "kind": "KIND",
    "measure": "MEASURE",
    "value": "VALUE",
    "error": "SD",
    "bound": "SAFE BOUND",
    "unit": "UNIT",
    "rate_per_day": "A DAY",
    "rate_per_1000_cycles": "IN 1000 CYCLES",
    "further": "ALSO",
    "accepted": "IN TWIN",
}
DIFF = {
    "label": "DEFECT",
    "status": "STATUS",
    "kind": "KIND",
    "x": "X mm",
    "y": "Y mm",
    "measure_before": "MEASURE",
    "value_before": "BEFORE",
    "measure_after": "MEASURE",
    "value_after": "NOW",
    "unit": "UNIT",
}
RATES = {
    "label": "DEFECT",
    "cycles": "CYCLES",
    "length": "LENGTH mm",
    "delta_k": "ΔK MPa√m",
    "stress_ratio": "R",
    "rate": "da/dN mm",
    "rate_error": "SD",
    "resolved": "RESOLVED",
    "elastic": "ELASTIC",
}
