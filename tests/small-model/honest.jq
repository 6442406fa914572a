# Holds a review's JSON to the replies that the server logged. It prints the outcome, or fails.
def require(holds; promise): if holds then . else error("\($name): broken: \(promise)\n\(.)") end;

$replies[0] as $said
| .reviewers[0] as $reviewer
| require({Pass: 0, MustFix: 1, Inconclusive: 3}[.verdict] == $code; "the exit code is the verdict's")
| require(($reviewer.cost.calls // 0) == ($said | length); "every reply is counted")
| require($reviewer.outcome == "Complete" or (.verdict != "Pass" and $reviewer.reason != null);
    "an unfinished review does not pass, and says why")
| require($reviewer.outcome != "Complete" or any($said[]; test("\"findings\"\\s*:\\s*\\["));
    "a finished review rests on a list of findings")
| require(.verdict != "Pass" or any($said[]; test("\"findings\"\\s*:\\s*\\[\\s*\\]"))
    or (.findings | length) + ($reviewer.dropped | length) > 0; "nothing that the model found is lost")
| require(all(.findings[] | select(.blocking); .judgement.ruling == "Confirmed"); "only a confirmed finding blocks")
| require($reason == "" or $reviewer.reason == $reason; "the reason is \($reason)")
| "\($name): \(.verdict), \($reviewer.outcome), \(.findings | length) findings. \($reviewer.reason // "") \($reviewer.message // "")"
