"""Firms and products that office documents often name, and that the dictionaries miss or take for people.

The list is model-written. A word here is still a name after a given name or a title.
"""

from flows.pseudonymize.detect.cues import words

BRANDS = words("""
    revolut klarna paypal payu stripe adyen monzo tpay przelewy blik santander millennium alior pekao mbank
    citi citibank barclays lloyds natwest hsbc paribas agricole unicredit commerzbank raiffeisen rabobank
    nordea erste allianz aviva generali axa ergo hestia uniqa compensa medicover luxmed bupa multisport
    allegro olx vinted ceneo otodom otomoto zalando temu shein aliexpress alibaba etsy shopify empik rossmann
    biedronka lidl aldi kaufland auchan carrefour tesco asda żabka ikea castorama decathlon pepco hebe
    inpost fedex dhl dpd gls evri maersk uber bolt glovo wolt deliveroo airbnb ryanair wizzair easyjet
    lufthansa flixbus orlen lotos tauron enea energa innogy veolia engie enel iberdrola vattenfall vodafone
    polkomtel netia vectra telekom telefonica skoda škoda octavia renault clio megane peugeot citroen
    citroën dacia opel astra corsa fiat volvo scania iveco audi volkswagen passat porsche toyota corolla yaris
    lexus honda mazda nissan subaru suzuki mitsubishi hyundai tesla vauxhall siemens bosch philips lenovo
    asus acer huawei xiaomi samsung nokia ericsson epson kyocera ricoh xerox nestle nestlé danone unilever
    novartis sanofi pfizer deloitte kpmg accenture capgemini mckinsey randstad adecco manpower
    comarch asseco optima symfonia enova subiekt ifirma fakturownia xero quickbooks workday hubspot
    zendesk jira confluence trello asana figma canva zoom slack docusign dropbox mailchimp zapier
    atlassian github gitlab bitbucket kubernetes docker terraform ansible grafana kibana redis
    postgres django laravel angular kotlin tableau airflow databricks snowflake datadog sentry azure linux
    ubuntu debian android firefox chrome safari outlook gmail excel whatsapp telegram messenger tiktok
    instagram linkedin spotify netflix openai anthropic chatgpt copilot
""")
