"""An analysis's page, whatever its kind."""

from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse

from dirichlens.quantities import DIAGNOSED
from dirichlens_backend import exports
from dirichlens_backend.dependencies import StoreDep
from dirichlens_backend.pages.rendering import render, server_address
from dirichlens_frontend import snippets
from dirichlens_frontend.environment import templates
from dirichlens_frontend.wording import label
from dirichlens_store import analyses, experiments, workers
from dirichlens_store.kinds import kind_named
from dirichlens_store.views import AnalysisView

router = APIRouter()


def _download(file: str) -> str:
    """What the menu calls one of an analysis's files."""
    name, _, suffix = file.partition(".")
    return "Fit, for dl.load" if file == exports.FIT else f"{label(name)} ({suffix.upper()})"


@router.get("/analyses/{id}")
def analysis_page(request: Request, store: StoreDep, id: str) -> HTMLResponse:
    with store.read() as session:
        job = analyses.get(session, id)
        experiment = experiments.get(session, str(job.experiment_id))
        analysis = AnalysisView.of(job, workers.alive(session, store.settings))
    kind = kind_named(job.kind)
    options = snippets.chosen(kind.options, job.options)
    return render(
        request,
        str(templates.select_template([f"analyses/{job.kind}.html", "analysis.html"]).name),
        stream=f"/analyses/{id}/events",
        after=job.seq,
        state=job.state,
        analysis=analysis.model_dump(mode="json"),
        experiment=experiment,
        representation=job.inputs[0],
        inputs=job.inputs,
        unit="sweep" if "sweeps" in job.options else "step",
        extendable=kind.extend is not None,
        traced=DIAGNOSED,
        exports=[(file, _download(file)) for file in exports.offered(job) if not file.endswith(".parquet")],
        snippets=snippets.for_analysis(
            server_address(request), id, job.kind, analysis.representation_ids, options
        ),
    )
