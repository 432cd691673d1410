"""Network screening: which places to treat first, and whether such a list would have been right before."""

from crashrisk_pipeline.studies.screening.backtest import run_backtest
from crashrisk_pipeline.studies.screening.basis import choose_basis
from crashrisk_pipeline.studies.screening.diagnosis import diagnose
from crashrisk_pipeline.studies.screening.page import build_page
from crashrisk_pipeline.studies.screening.ranking import rank_sites
from crashrisk_pipeline.studies.screening.settings import ScreeningSettings
from crashrisk_pipeline.studies.study import Stage, Study

STUDY = Study(
    name="screening",
    title="Network screening",
    settings=ScreeningSettings,
    reads=("located_crashes", "coverage", "roads", "curves", "grades", "pavement", "structures"),
    dataset=choose_basis,
    stages=(
        Stage("ranking", "Every site's measures, the ranked lists and the High Injury Network.", rank_sites),
        Stage("backtest", "What each method's list of the earlier years caught in the later ones.", run_backtest),
        Stage("diagnosis", "The trend and the over-represented crashes of each top site.", diagnose),
    ),
    page=build_page,
    exports=("ranked_sites", "sections", "location_scores", "corridors", "backtest", "spfs", "top_site_crashes"),
)
