"""Presidio, run by a Python of its own. It answers each line `[text, language]` with finds and costs."""

import json
import resource
import sys
import time

import tldextract
from presidio_analyzer import AnalyzerEngine
from presidio_analyzer.nlp_engine import NlpEngineProvider

MODELS = {"en": "en_core_web_lg", "pl": "pl_core_news_md"}
ENTITIES = dict.fromkeys(["PERSON", "persName"], "PERSON") | dict.fromkeys(["DATE", "date"], "DATE_TIME")
ENTITIES |= dict.fromkeys(["GPE", "LOC", "FAC", "placeName", "geogName"], "LOCATION")

# Its e-mail check would otherwise download a list of suffixes.
tldextract.extract = tldextract.TLDExtract(suffix_list_urls=(), cache_dir=None)
configuration = {
    "nlp_engine_name": "spacy",
    "models": [{"lang_code": language, "model_name": name} for language, name in MODELS.items()],
    "ner_model_configuration": {"model_to_presidio_entity_mapping": ENTITIES},
}
provider = NlpEngineProvider(nlp_configuration=configuration)
engine = AnalyzerEngine(nlp_engine=provider.create_engine(), supported_languages=list(MODELS))
for line in sys.stdin:
    finds = [(find.start, find.end, find.entity_type) for find in engine.analyze(*json.loads(line))]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(json.dumps({"finds": finds, "cpu_s": time.process_time(), "peak": peak}), flush=True)
