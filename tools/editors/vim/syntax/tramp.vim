if exists('b:current_syntax')
  finish
endif
let b:current_syntax = 'tramp'

" Few words are reserved, so most are told by their place. Of two matches, the later wins.
syntax match trampCall /\v((^|[{;])\s*)@<=((lock|rep)\s+)?\h\w*(\.\h\w*)?>([:.[(]|\s+holds>)@!/ contained
syntax match trampType /\v\.@1<!<(address|bool|code|enum|list|offsets|pad|pointer|set|signature|text|u8|u16|u32|u64)>/
syntax match trampClause /\v\.@1<!<(above|aligned|as|at|below|from|gates|holds|owes|owner|plus|reads|remove|returns|spelled|super|to|writes)>/
syntax match trampFunction /\v<(all|any|byte|count|dword|earlier|high|index|low|qword|reverse|sum|word)\ze\(/
syntax match trampRegister /\v\.@1<!<([re]?([abcd]x|[sd]i|[sb]p)|[abcd][lh]|([sd]i|[sb]p)l|rip|r([89]|1[0-5])[bwd]?|[xyz]mm([12]?[0-9]|3[01])|(k|st)[0-7])>/
syntax match trampNumber /\v<\d\w*>/
syntax match trampMember /\v<\h\w*\ze:/
syntax match trampRule /\v-{3,}\s*\h\w*\s*-{3,}/
syntax keyword trampControl else for if
syntax keyword trampOperator and in not or where
syntax keyword trampConstant false frame_size it true
syntax match trampString /\v"([^"\\]|\\.)*"?/
syntax match trampComment /#.*/ contains=@Spell

syntax match trampDeclaration /\v^\s*((amend|remove|replace)\s+)?(assume|bits|block|caller|confirmed|convention|covers|encoding|extends|extern|frame|import|input|language|let|on|record|require|struct|view|waive)>/
syntax cluster trampValues contains=trampType,trampClause,trampFunction,trampRegister,trampNumber,trampMember,trampRule,trampControl,trampOperator,trampConstant,trampString,trampComment
syntax region trampBraces start=/{/ end=/}/ contains=@trampValues,trampCall,trampBraces
syntax sync fromstart

highlight default link trampCall Function
highlight default link trampClause Keyword
highlight default link trampComment Comment
highlight default link trampConstant Constant
highlight default link trampControl Conditional
highlight default link trampDeclaration Statement
highlight default link trampFunction Function
highlight default link trampMember Identifier
highlight default link trampNumber Number
highlight default link trampOperator Operator
highlight default link trampRegister Special
highlight default link trampRule PreProc
highlight default link trampString String
highlight default link trampType Type
