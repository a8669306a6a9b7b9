//! What the generator chooses from. The items of a list are separated by `¦`.

pub const WORDS: &str = "a¦of¦the¦Quick¦brown¦jumping¦é¦naïve¦it's¦x_y¦R&D¦¦1.0¦日本語¦a-rather-long-word¦Über";
pub const PIECES: &str = "a¦b¦Z¦0¦ ¦ ¦  ¦\n¦\n¦\n\n¦\t¦\r¦:¦: ¦#¦ #¦-¦- ¦?¦'¦\"¦\\¦,¦[¦{¦&¦*¦!¦|¦>¦<¦%¦@¦`¦=¦/¦.¦_¦é¦ß¦ǆ¦İ¦ᾳ¦😀¦—¦’¦\
                          \u{a0}¦\u{2028}¦\u{feff}¦\u{1b}¦\0¦\u{7f}¦\u{200b}¦\u{fffd}¦---¦word";
pub const SCALARS: &str = "¦~¦null¦Null¦y¦N¦yes¦On¦oFF¦true¦<<¦=¦.inf¦-.INF¦.nan¦.5¦1e3¦1e999¦0x1F¦0o7¦089¦0b-1¦1_000¦12:30¦1:60¦-1:2:3.4¦\
                           2024-01-02¦2024-1-2¦2024-13-02¦2024-01-02T03:04:05Z¦2024-01-02 03:04:05.5¦18446744073709551616¦-¦...¦a \u{85} b";
pub const NUMERIC: &str = "0¦1¦7¦9¦42¦-¦+¦.¦e¦_¦0x¦0b¦p1¦:¦ ¦inf¦NaN¦99999999999";
pub const KEYS: &str = "a¦b¦A¦m¦z¦a2¦a10¦a01¦a1¦a100¦_x¦-¦1¦10¦2¦é¦yes¦a.b¦a_b¦aB";
pub const NUMBERS: &str = "0¦1¦-1¦2¦65¦0.0¦-0.0¦0.5¦2.5¦-2.5¦1e6¦1e21¦1e-7¦123456789.0¦1e19¦5e-324¦9223372036854775807¦'a'¦0x1F¦-0x1e¦\
                           0x1p-2¦1_0¦017¦128512¦inputs.n¦inputs.f¦(int64 -7)¦(float64 \"-inf\")¦(float64 \"nan\")¦(index \"a\" 0)¦1+2i";
pub const OTHERS: &str = "nil¦true¦false¦1¦\"a\"¦inputs.n¦inputs.l¦inputs.m.m¦inputs.m.z¦(list)¦(dict)¦(rest (list))¦(until 2)¦(split \",\" \"a,b\")";
pub const LISTS: &str =
    "inputs.l¦(list)¦(concat)¦(until 5)¦(splitList \",\" \"b,a,,b\")¦(list 1 1 inputs.n 3 \"\")¦(chunk 2 (until 3))";
pub const JSON: &str = "1¦-0¦0.1e2¦[¦]¦{¦}¦[1,2]¦{\"a\":null}¦,¦ ¦true¦\"\\ud83d\\ude00\"¦\"\\ud83dx\"¦\"\\/\\n\"¦\"";
pub const URL: &str = "host¦Example.com¦:80¦:¦/¦/a b¦%20¦%2f¦%¦me@¦me:p%40@¦?¦?q=1¦#¦#f%20¦[::1]¦é¦*¦!¦+";
pub const URL_KEYS: &str = r#""scheme"¦"host"¦"host"¦"path"¦"path"¦"query"¦"fragment"¦"userinfo"¦"opaque""#;
pub const PATTERN: &str = r"a¦b¦.¦*¦+¦?¦*?¦|¦^¦$¦(a)¦(b|)¦(?P<n>.)¦(?:ab)¦(?i)a¦(?i:é)¦(?s).¦(?m)$¦\d¦\w¦\W¦\s¦\b¦\B¦\pL¦\p{Lu}¦\PL¦[^a]¦[a-z]¦[\w-]¦[]a]¦[[:alpha:]]¦[a&&b]¦[^\d\s]¦{2}¦{1,}¦{,2}¦{¦]¦\Q{\E¦\-¦\x41¦\101¦\z¦é¦ ¦(";
pub const LAYOUT: &str = "2006¦06¦01¦1¦Jan¦January¦02¦2¦_2¦002¦__2¦Mon¦Monday¦15¦03¦3¦04¦4¦05¦5¦05.000¦05.999¦PM¦pm¦MST¦-0700¦-07:00¦Z07:00¦Z07¦\
                          -07:00:00¦2006-01-02¦15:04:05¦T¦GMT+3";
pub const TIMES: &str =
    "2024-02-29T00:04:05Z¦1999-12-31T23:59:59.25+01:00¦1969-07-04T12:00:00-09:30¦0001-01-01T00:00:00+00:00¦never";
pub const METHODS: &str = "Unix¦UnixMilli¦UnixNano¦Year¦YearDay¦Day¦Hour¦Minute¦Second¦Nanosecond¦IsZero¦UTC¦String";
pub const OPERANDS: &str = ".¦.¦$¦$x¦$y¦.a¦0¦2¦2¦inputs.n¦inputs.l¦inputs.l¦inputs.m¦inputs.m.z¦(inputs.m).m.b¦inputs.s¦(list)¦\"\"¦`r`¦nil¦(1)¦($x := 3)¦-1¦'\\n'";

/// Functions by their arguments: `a` any, `s` string, `c` short string, `k` key, `i` small integer, `n` number,
/// `b` boolean, `l` list, `m` map, `e` encoded, `x` badly encoded, `j` JSON, `p` path, `u` URL, `U` its parts,
/// `d` duration and `t` time. The functions that read the clock or chance are left out.
pub const SIGNATURES: &[(&str, &str)] = &[
    ("", "hello list dict concat add seq coalesce all any"),
    (
        "s",
        "trim upper lower title slugify slugify b64enc b32enc sha1sum sha256sum adler32sum regexQuoteMeta len html js urlquery fail",
    ),
    ("cs", "trimAll trimall trimPrefix trimSuffix contains hasPrefix hasSuffix split splitList"),
    ("is", "trunc repeat indent nindent"),
    ("iis", "substr"),
    ("ccs", "replace"),
    ("cis", "splitn"),
    ("cci", "plural"),
    ("a", "toString toStrings sortAlpha empty not typeOf kindOf len default call toYaml mustToYaml"),
    ("a", "toJson mustToJson toPrettyJson mustToPrettyJson toRawJson mustToRawJson"),
    ("aa", "quote squote cat print println html js urlquery default coalesce all any and or eq ne deepEqual tuple"),
    ("aaa", "dict print eq"),
    ("aab", "ternary"),
    ("ka", "typeIs typeIsLike kindIs"),
    ("n", "atoi int int64 float64 float64 toDecimal add1 ceil floor duration durationRound"),
    ("nn", "add sub mul div mod max biggest min maxf minf eq lt le gt ge"),
    ("ni", "round"),
    ("nin", "round"),
    ("i", "until seq"),
    ("ii", "seq"),
    ("iii", "untilStep seq"),
    ("l", "first mustFirst last mustLast rest mustRest initial mustInitial reverse mustReverse"),
    ("l", "uniq mustUniq compact mustCompact sortAlpha toStrings slice"),
    ("la", "append mustAppend push mustPush prepend mustPrepend without mustWithout"),
    ("al", "has mustHas"),
    ("ll", "concat deepEqual eq"),
    ("cl", "join"),
    ("il", "chunk mustChunk"),
    ("li", "index slice mustSlice"),
    ("si", "index"),
    ("mk", "get hasKey unset pick omit index"),
    ("mka", "set"),
    ("kmm", "pluck"),
    ("kkam", "dig"),
    ("e", "b64dec b32dec"),
    ("x", "b64dec b32dec b64dec b32dec"),
    ("j", "fromJson fromJson mustFromJson"),
    ("p", "base dir clean ext isAbs osBase osDir osClean osExt osIsAbs"),
    ("u", "urlParse urlParse urlParse"),
    ("U", "urlJoin urlJoin"),
    ("d", "durationRound"),
    ("dt", "mustDateModify must_date_modify"),
];
