//! The user's choice of tools.

/// Patterns of tool names, in which `*` stands for any text.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// If there are any, only these are chosen.
    pub only: Vec<String>,
    /// These are never chosen.
    pub skip: Vec<String>,
}

impl Selection {
    /// Whether the results of a tool may be rewritten.
    pub fn chooses(&self, tool: &str) -> bool {
        (self.only.is_empty() || any_covers(&self.only, tool)) && !any_covers(&self.skip, tool)
    }

    /// Whether every tool is chosen. Only then is a result of an unknown tool rewritten.
    pub(crate) fn chooses_all(&self) -> bool {
        self.only.is_empty() && self.skip.is_empty()
    }

    /// The patterns that match none of these tools, and so may be mistyped.
    pub fn unmatched<'s>(&'s self, tools: &'s [String]) -> impl Iterator<Item = &'s String> {
        let patterns = self.only.iter().chain(&self.skip);
        patterns.filter(|pattern| !tools.iter().any(|tool| covers(pattern, tool)))
    }
}

/// Whether a pattern, in which `*` is any text, covers a name.
pub fn covers(pattern: &str, name: &str) -> bool {
    let Some((first, after_first)) = pattern.split_once('*') else { return pattern == name };
    let (middle, last) = after_first.rsplit_once('*').unwrap_or(("", after_first));
    let Some(mut rest) = name.strip_prefix(first) else { return false };

    // The earliest match of each part leaves the most room for those after it.
    for part in middle.split('*') {
        let Some((_, after)) = rest.split_once(part) else { return false };
        rest = after;
    }
    rest.ends_with(last)
}

fn any_covers(patterns: &[String], name: &str) -> bool {
    patterns.iter().any(|pattern| covers(pattern, name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_stands_for_any_text() {
        for (pattern, name, is_match) in [
            ("list", "list", true),
            ("list", "list_all", false),
            ("*", "", true),
            ("list_*", "list_all", true),
            ("*_all", "list_all", true),
            ("l*t*l", "list_all", true),
            ("ab*ba", "aba", false),
            ("a*x*x*a", "axa", false),
        ] {
            assert_eq!(covers(pattern, name), is_match, "{pattern} on {name}");
        }
    }

    #[test]
    fn skip_wins_over_only() {
        let selection = Selection { only: vec!["list_*".into()], skip: vec!["*_keys".into()] };
        let chosen = ["list_users", "list_keys", "search"].map(|tool| selection.chooses(tool));
        assert_eq!(chosen, [true, false, false]);
    }
}
