//! Finding the commands in a page of the manual, and what it says that they do.

use anyhow::{Result, ensure};

/// The languages of blocks that hold no command.
const NOT_RUN: [&str; 8] = ["json", "log", "nginx", "python", "rust", "toml", "ts", "yaml"];

/// A command, with what the page shows after it.
#[derive(Default)]
pub(super) struct Recipe {
    pub(super) script: String,
    /// The name and content of each file that the page has had the reader save so far.
    pub(super) files: Vec<(String, String)>,
    /// Lines that it prints.
    pub(super) output: Vec<String>,
    /// Lines of a room's transcript. Dana's are for the reader to send.
    pub(super) chat: Vec<String>,
}

struct Block<'a> {
    /// The last line of text before it.
    introduction: &'a str,
    language: &'a str,
    lines: Vec<&'a str>,
}

pub(super) fn recipes(page: &str) -> Result<Vec<Recipe>> {
    let (mut recipes, mut files) = (Vec::<Recipe>::new(), Vec::new());
    for Block { introduction, language, lines } in blocks(page) {
        let content = lines.join("\n") + "\n";
        let owned_lines = lines.iter().map(|line| (*line).to_owned());
        let saved_as =
            introduction.rsplit_once("as `").and_then(|(_, rest)| rest.strip_suffix("`:"));
        match (saved_as, language, recipes.last_mut()) {
            (Some(name), ..) => files.push((name.to_owned(), content)),
            _ if introduction.starts_with("<!-- Run by ") => {}
            (_, "sh", _) => {
                recipes.push(Recipe { script: content, files: files.clone(), ..Recipe::default() });
            }
            (_, "ini", _) => {
                let command =
                    lines.iter().find_map(|line| line.strip_prefix("ExecStart=/usr/local/bin/"));
                recipes.extend(
                    command.map(|script| Recipe { script: script.into(), ..Recipe::default() }),
                );
            }
            (_, "text", Some(recipe)) => recipe.output.extend(owned_lines),
            (_, "chat", Some(recipe)) => recipe.chat.extend(owned_lines),
            _ => ensure!(NOT_RUN.contains(&language), "a block of {language:?} would go unchecked"),
        }
    }
    Ok(recipes)
}

fn blocks(page: &str) -> Vec<Block<'_>> {
    let (mut blocks, mut introduction, mut lines) = (Vec::new(), "", page.lines());
    while let Some(line) = lines.next() {
        let language = line.trim_start_matches('`');
        let fence = &line[..line.len() - language.len()];
        if fence.len() >= 3 {
            let lines = lines.by_ref().take_while(|line| *line != fence).collect();
            blocks.push(Block { introduction: std::mem::take(&mut introduction), language, lines });
        } else if !line.is_empty() {
            introduction = line;
        }
    }
    blocks
}

/// Whether some line of `text` holds `shown`, in which `…` stands for anything.
pub(super) fn is_in(text: &str, shown: &str) -> bool {
    let holds_all = |line| {
        shown.split('…').try_fold(line, |rest: &str, piece| Some(rest.split_once(piece.trim())?.1))
    };
    text.lines().any(|line| holds_all(line).is_some())
}

#[cfg(test)]
mod tests {
    use super::{is_in, recipes};

    #[test]
    fn a_recipe_has_the_files_before_it_and_the_output_after_it() {
        let page = "Save it as `a`:\n\n```sh\none\n```\n<!-- Run by b. -->\n```sh\ntwo\n```\n\
                    ````log\n```sh\n```\n````\n```sh\ncat a\n```\nIt prints:\n```text\none\n```";
        let [recipe] = &recipes(page).unwrap()[..] else { panic!("the page has one recipe") };
        assert_eq!((&*recipe.script, &*recipe.output[0]), ("cat a\n", "one"));
        assert_eq!(recipe.files, [("a".into(), "one\n".into())]);
    }

    #[test]
    fn the_pieces_of_a_line_must_come_in_order_and_in_one_line() {
        assert!(is_in("x\n1 2 3", "1 … 3"));
        assert!(!is_in("3 2 1", "1 … 3") && !is_in("1\n3", "1 … 3"));
    }
}
