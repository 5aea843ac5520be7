"""Where the name rules draw their lines. The values are tuned: `tests.bench.detection` scores a change."""

# For `english_frequency`: natural logarithms of a probability, named after the rough rank that they have in
# the table of spacy-lookups-data. A frequency above TOP_8_000 is that of one of the 8,000 commonest words.
TOP_2_500 = -10.5
TOP_3_700 = -11
TOP_5_500 = -11.5
TOP_8_000 = -12
TOP_16_000 = -13
TOP_22_000 = -13.5
TOP_30_000 = -14
TOP_40_000 = -14.5
TOP_53_000 = -15
TOP_71_000 = -15.5
TOP_93_000 = -16
TOP_123_000 = -16.5

# For `capital_odds`: natural logarithms of the odds, named after the share of uses that have a capital.
CAPITALISED_10_PERCENT = -2.2
CAPITALISED_11_PERCENT = -2.1
CAPITALISED_12_PERCENT = -2
CAPITALISED_27_PERCENT = -1
CAPITALISED_29_PERCENT = -0.9
CAPITALISED_38_PERCENT = -0.5
CAPITALISED_43_PERCENT = -0.3
CAPITALISED_62_PERCENT = 0.5
CAPITALISED_73_PERCENT = 1
CAPITALISED_75_PERCENT = 1.1
CAPITALISED_77_PERCENT = 1.2
CAPITALISED_86_PERCENT = 1.8
CAPITALISED_92_PERCENT = 2.4

# For `name_odds`: the mean logarithm of the odds for a word's runs of letters.
SPELLED_LIKE_A_THING = -0.35
