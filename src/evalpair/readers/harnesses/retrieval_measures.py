"""The names of retrieval measures, and what is certain about each."""

import re

# Loose enough to recognise a file by.
MEASURE = re.compile(
    r"runid|11pt_avg|num_\w+|map|gm_map|rprec|bpref|recip_rank|infap|(iprec|set)_\w+.*|set(p|r|f|ap)"
    r"|utility|bing|gm_bpref|rndcg|ndcg_rel|(relative_p|rprec_mult)_.*|iprec(\(.*\))?@[\d.]+"
    r"|(m?ap|m?rr|(alpha_)?ndcg|err|rbp|p|r|recall|success|judged|map_cut|ndcg_cut)(\(.*\))?([_@.]\d+)?",
    re.IGNORECASE,
)
DESCRIPTIVE = re.compile(
    r"runid|num_?(q|ret|rel|rel_?ret)(\(.*\))?|num_nonrel_judged_ret|relstring|unj_\d+|rbp_resid|judged.*",
    re.IGNORECASE,
)
GEOMETRIC = re.compile(r"gm_(map|bpref)", re.IGNORECASE)

_OPTIONS, _CUTOFF = r"(\(.*\))?", r"[_@.][\d.]+"
# Without a cutoff, `p`, `r` and `err` could be anything.
PROPORTION = re.compile(
    r"(m?ap|m?rr|recip_rank|ndcg|rprec|bpref|infap|11pt_avg|recall|success|map_cut|ndcg_cut|relative_p"
    rf"|iprec(_at_recall)?|set_?(p|r|f|ap|map|recall|relative_p)){_OPTIONS}({_CUTOFF})?|(p|r|err){_OPTIONS}{_CUTOFF}",
    re.IGNORECASE,
)
HIGHER_IS_BETTER = re.compile(
    rf"{PROPORTION.pattern}|(utility|g|bing|rndcg|ndcg_rel|rprec_mult|rbp|alpha_n?dcg|n?nrbp|strecall|compat"
    rf"|(ap|p|n?err)_ia){_OPTIONS}({_CUTOFF})?",
    re.IGNORECASE,
)
