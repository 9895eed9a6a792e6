// The ideas that providers' errors are made of, each with the ways in which it is said. They are patterns for whole
// words in the output of `wordsOf`, where `RateLimitError` and `rate_limit_error` are both "rate limit error".

// What runs out

export const LIMIT = ["limits?|limited|quotas?|allowance|allocation|caps?", "上限|限额|额度|配额|限制"];

export const QUOTA = [
  "quotas?|allowance|allocation|your capacity|remaining tokens|premium requests?",
  "额度|配额|限额",
];

/** What a plan includes. */
export const USAGE = [
  "(usage|plan|inference|message) (limits?|caps?)|session (rate )?limits?",
  "(free|included|trial) (\\w+ ){0,2}(usage|tier|quota|limit|requests|messages|turns|allocation)",
  "included (\\w+ )?credits|out of (\\w+ ){0,3}(messages|usage)",
  "使用量?上限|用量上限|使用限制|免费额度",
];

export const RATE = ["rate ?limits?|(request|call)s? (rate|frequency|limit)|rate(?= exceeded)", "速率|频率|请求数"];

export const MONEY = [
  "credits?|balance|funds|(?<!(token|completion|thinking|time|task|retry|turn|iteration|usd) )budgets?|spend(ing)?|wallet|extra usage|(billing|cost|key|hard|overage) (limit|cap)",
  "余额|积分|预算|资源包",
];

export const PLAN = [
  "subscription(?! key)|membership|trial|promotion|free (tier|period)|seat type|(enterprise|resource) package",
  "(your|current|paid|free|pro|max|coding|token|model) plans?",
  "套餐|订阅|会员",
];

export const PAYMENT = ["payments?|billing(?! cycle| period)|invoices?|credit card", "账单|支付"];

// Over what time

export const LONG_WINDOW = [
  "hourly|daily|weekly|monthly|today's|hours?|days?|weeks?|months?|billing (cycle|period)",
  "\\d+ ?[hd] (\\w+ )?(limit|window|quota)",
  "小时|[每今本当单][日天周月]|[日周月](限额|额度|配额)",
];

export const SHORT_WINDOW = [
  "(per|each|every|by|\\d+) ?(min|minute|second|sec)|\\w+ ?/ ?(min|minute|sec|second)|[io]?[rt]pm|[qrt]ps",
  "concurren(t|cy)|simultaneous|parallel requests?|in flight|burst",
  "分钟|每秒|并发",
];

/** "Try again in 2 hours": the hours are no window. */
export const WAIT = "(in|after|wait|for) (about |\\W)?\\d[\\d.]{0,12} ?[a-z]+";

export const COUNT = "(requests?|tokens?|models?|calls|credits|messages)";

// How it has run out

export const EXCEEDS = ["exceed\\w*", "超[过出限]"];

export const SPENT = [
  ...EXCEEDS,
  "reach(ed|es|ing)|hit|hitting|exhaust\\w*|deplet\\w*|surpassed|crossed|maxed out|(is|are) (over|at its)",
  "used (up|all|your included)|(no|0) (\\w+ ){0,3}(left|remaining)|(quota|allowance|credits) (\\w+ ){0,2}(used|spent|consumed)|out of|r[au]n out",
  "用完|用尽|耗尽|达到|已达|已满",
];

export const SHORT_OF = ["insufficient|not (enough|sufficient)|too low|needs?", "不足|不够"];

export const LACKING = [
  ...SHORT_OF,
  "negative|positive|zero|empty|expired|requires?|required|afford|restricted|turned off",
  "no (\\w+ ){0,3}(credits?|balance|funds)|(\\w+n't|not) have",
];

export const ENDED = [
  "expired|ended|lapsed|discontinued|cancell?ed|inactive|paused|not (\\w+ )?(active|valid)|subscription not found",
  "到期|过期|失效",
];

export const EXCLUDES = [
  "requires?|required|needs?|no (active|valid|access|endpoints available)|only (available|for|use)|available only",
  "(\\w+n't|not) (yet |currently )?(have|include|included|support|cover|work with|subscribed|available|allow)",
  "不支持|未开放|未开通|不包含",
];

export const UNSETTLED = [
  "required?|requires|failed|declined|invalid|valid|error|issue|disabled|closed|not (\\w+ )?(active|enabled)",
];

export const DEBT = [
  "arrear\\w*|overdue|past due|unpaid|deposit required|unpurchased|not (been )?purchased|product is not activated",
  "欠费",
];

// The size of a request

export const INPUT = [
  "prompts?|inputs?|conversation|context|history|messages|request payload|(request|decoded) body",
  "(request|message|content|text|total) (tokens?|length|size)|token count|sequence length|requested tokens",
  "上下文|输入|prompt ?(超|过)|对话",
];

export const CONTEXT_WINDOW = [
  "context (length|window|size|limit)|max(imum)? (\\w+ )?(context|prompt|input|sequence|seq len|model len)",
  "(model|input)('s)? (max(imum)? )?(tokens? |length )?limit|token limit|max(imum)? (message|number of) tokens",
];

export const TOO_BIG = [
  "too (long|large|big)|overflow\\w*|(longer|larger|bigger|is greater) than|out of room|(is|was) full|(cannot|\\w+n't|not) fit",
  "超长|过长|太长|过大",
];

/** Parts of a call that have limits of their own, which a shorter conversation would not meet. */
export const NOT_INPUT = ["output|completion|response|image (size|exceeds)|files?|tools?|array|string|deadline|depth"];

// Who is asking

export const CREDENTIAL = [
  "api ?(keys?|token)|(subscription|access|your|virtual) key|credentials?(?! (flow|format))|jwt(?! auth)|request signature",
  "(access|auth|bearer|refresh|security|authentication|session|sso|provided|your) token(?! (count|limit|usage|plan))",
  "(authentication|authori[sz]ation|auth) (info|header|method|available)|(sso|auth|login) session|valid licen[sc]e",
  "令牌|密钥(?!池)|身份验证|认证|鉴权|登录|凭证",
];

export const LOGIN = "(authentication|authori[sz]ation|auth|log ?in|sign ?in)";

export const REFUSED = [
  "invalid\\w*|incorrect|wrong|bad|malformed|missing|empty|expired|revoked|leaked|reused|rejected|disabled|blocked",
  "(validation|verification|check) failed|required?|requires|unrecognized|already (been )?used|lacks",
  "(failed to|unable to|cannot|not|\\w+n't|no longer) (\\w+ )?(valid\\w*|correct|set|found|find|provided?|configured?|specified|present|exist|available)",
  "(failed to|unable to|cannot|not|\\w+n't) (\\w+ )?(load|created with|read|get|obtain|retrieve|resolve|locate|verif|determine|authori[sz]|authenticat)\\w*",
  "(not|\\w+n't) (\\w+ )?(allowed|permitted|supported|accepted|recogni[sz]ed|active|enabled|have|meet|match)|cannot (be used|access)",
  "无效|过期|失败|失效|错误|不正确|不可用|未提供|无权",
];

export const ACCOUNT = [
  "account|organi[sz]ation|org|workspace|project|team|user|caller|(api|this|your|the) key|(your|model|api) access",
  "账[户号]|用户|访问",
];

export const BARRED = [
  "disabled|suspended|deactivated|deleted|banned|terminated|revoked|denied|restricted|locked|paused|blocked|on hold|archived|suspicious activity",
  "ineligible|inactive|not (eligible|verified|allowed|permitted|entitled|licensed|active)|must be verified",
  "(\\w+n't|not) (have|allow) (access|permission)|no access",
  "禁用|禁止|封禁|冻结|停用|无权",
];

/** Refusals that come from this machine, or that are about something which is not there. */
export const NOT_THE_ACCOUNT = ["not exist|not found|eacces|eperm|errno|os error|sandbox|tool|path|directory|file"];

export const PLACE = ["country|countries|territory|(your|unsupported) (region|location)|user location", "地区|国家"];

/** The variables from which harnesses read a key or a project. */
export const KEY_VARIABLE = "api key|auth token|google cloud project";

// Who is answering

export const SERVICE = [
  "servers?|services?|system|engine|providers?|upstream|backend|endpoints?|models?|api|inference|workers|bedrock",
  "服务|系统|模型|上游|渠道|供应商",
];

export const STRAINED = [
  "(?<!call of )overload(ed)?(?! (function|method|operator))",
  "(at|over|no|insufficient|out of|full|maximum|limited) (\\w+ )?capacity",
  "capacity (\\w+ )?(exhausted|exceeded|constraints?|reached|limits?|issues?)",
  "(high|heavy|peak|unusual|increased) (demand|load|traffic|volume)|(request|waiting) queue (is )?full|queue exceeded",
  "no slots? available|admission ceiling",
  "访问量过大|负载.{0,2}(饱和|高)|繁忙|过载|拥挤|高峰",
];

export const DOWN = [
  "unavailable|outage|maintenance|degraded|unhealthy|(is|are) down|not ready|(currently|still) loading|loading model",
  "(temporarily|currently) (not available|unable)|unable to process",
  "(experiencing|encountered|had|having) (\\w+ ){0,2}(error|issues?|problems?|difficulties|trouble)",
  "不可用|异常|内部错误",
];
