"""What is planted in the simulated region. The studies should find these, and nothing else."""

from dataclasses import dataclass

TIMEZONE = "Europe/London"
YEARS = tuple(range(2016, 2024))
CRASHES = 4000  # besides those of the black spots
BAD_ROWS = 4  # in the crash files, and not among CRASHES: they have no usable date

# How often crashes happen: in proportion to traffic, times each factor that applies.
TIGHT_RADIUS_M = 700
TIGHT_CURVE_FACTOR = 8.0
STEEP_GRADE_PCT = 3.0
DOWNHILL_FACTOR = 3.5
POOR_PCI = 65
POOR_PAVEMENT_FACTOR = 3.0
RAIN_FACTOR = 4.0  # in an hour with rain

# Places where nothing in the inventory explains the crashes: route, kilometre, crashes over all years.
BLACK_SPOTS = (("R1", 52.35, 48), ("R2", 17.65, 40), ("R3", 30.45, 32), ("R4", 8.25, 24))

# How bad they are: rain and tight curves each add people to a crash, and multiply the odds that an injury kills.
EXTRA_PEOPLE_IN_RAIN = 1.2
EXTRA_PEOPLE_ON_TIGHT_CURVE = 1.2
DEATH_FACTOR_IN_RAIN = 3.0
DEATH_FACTOR_ON_TIGHT_CURVE = 3.0


@dataclass(frozen=True)
class InjuryRule:
    conditions: dict[str, str]  # column of the `parties` table, and its value
    hurt_share: float


INJURY_RULES = (
    InjuryRule({"vehicle_type": "Motorcycle"}, 0.92),
    InjuryRule({"Restraint": "Not worn"}, 0.88),
    InjuryRule({"vehicle_type": "Car", "Impact": "Side"}, 0.80),
)
HURT_SHARE_OTHERWISE = 0.12
LEAKING_COLUMN = "Treatment"  # filled in after the crash, and only for those who were hurt

# Sites: what each defect adds to the log-odds of being high-risk, and the columns that a reduction should drop.
SITE_LOG_ODDS = {"short_sight_distance": 2.4, "missing_barrier": 1.9, "worn_markings": 1.4, "access_points": 0.45}
SITE_QUASI_CONSTANT = ("level_crossing", "ford", "cattle_grid")
SITE_DUPLICATES = {"guardrail_absent": "missing_barrier", "lighting_absent": "unlit"}  # copy, and its original
SITE_CORRELATED = {"driveways": "access_points", "faded_edge_line": "worn_markings"}

# Traffic: before most crashes, a queue forms downstream and grows. Any one reading of it is noisy.
DETECTOR_ROUTE = "R1"
PRECURSOR_SHARE = 0.85
PRECURSOR_ONSET_MIN = (20, 40)  # how long before the crash it starts
PRECURSOR_SPEED_DROP_KMH = 11.0  # downstream
PRECURSOR_OCCUPANCY_RISE_PCT = 2.2  # upstream
