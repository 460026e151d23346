//! Makes a failing case smaller while it still fails.

use crate::tree::{Block, Case, Expression, Op};

/// Changes the edit with a given number, counting all possible edits in a fixed order.
struct Editor {
    to_skip: usize,
}

impl Editor {
    fn is_next(&mut self) -> bool {
        self.to_skip = self.to_skip.wrapping_sub(1);
        self.to_skip == usize::MAX
    }

    /// Removes a statement, or puts one of its blocks in its place. Later ones go first, since they
    /// use what the earlier ones make.
    fn statements(&mut self, block: &mut Block) -> bool {
        for index in (0..block.len()).rev() {
            let inner = block[index].blocks.iter().filter(|inner| !inner.is_empty()).cloned();
            if let Some(replacement) =
                [Block::new()].into_iter().chain(inner).find(|_| self.is_next())
            {
                block.splice(index..=index, replacement);
                return true;
            }
            if block[index].blocks.iter_mut().any(|inner| self.statements(inner)) {
                return true;
            }
        }
        false
    }

    fn expressions(&mut self, block: &mut Block) -> bool {
        block.iter_mut().rev().any(|statement| {
            statement.operands.iter_mut().any(|operand| self.expression(operand))
                || statement.blocks.iter_mut().any(|inner| self.expressions(inner))
        })
    }

    /// Replaces an expression by a number, or by a part of itself.
    fn expression(&mut self, expression: &mut Expression) -> bool {
        let one = Expression::number(expression.ty, 1);
        if matches!(expression.op, Op::Constant(_)) || *expression == one {
            return false;
        }
        let near =
            expression.operands.iter().flat_map(|child| [child].into_iter().chain(&child.operands));
        let parts = near.filter(|part| part.ty == expression.ty);
        let chosen = [&one].into_iter().chain(parts).find(|_| self.is_next()).cloned();
        if let Some(replacement) = chosen {
            *expression = replacement;
            return true;
        }
        expression.operands.iter_mut().any(|operand| self.expression(operand))
    }
}

/// `fails` gives `None` when it will try no more.
pub fn shrink(mut case: Case, mut fails: impl FnMut(&Case) -> Option<bool>) -> Case {
    for edit in [Editor::statements, Editor::expressions, Editor::statements] {
        let mut next = 0;
        loop {
            let mut smaller = case.clone();
            if !edit(&mut Editor { to_skip: next }, &mut smaller.body) {
                break;
            }
            match fails(&smaller) {
                Some(true) => case = smaller,
                Some(false) => next += 1,
                None => return case,
            }
        }
    }
    case
}
