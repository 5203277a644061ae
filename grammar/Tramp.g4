// The trampc spec language; docs/reference/language.md gives the meaning. Written for ANTLR 4.7.2.
//
// A line ends a declaration, a member or a statement. compiler/syntax hides the line breaks that
// end nothing: inside ( ) and [ ], after a comma, `=`, `and` or `or`, and before `else` or a string.
grammar Tramp;

file : end* (declaration (end+ declaration)* end*)? EOF ;

declaration
    : keyword='language' NUMBER
    | keyword=('import' | 'extends') STRING
    | keyword='confirmed' STRING (',' STRING)*
    | keyword='covers' releases (',' releases)*
    | edit='remove' removed=word name?
    | edit=('replace' | 'amend')? definition
    ;

definition
    : keyword='input' name (':' value=term)? clause* members?
    | keyword=('record' | 'struct' | 'bits' | 'convention') name members
    | keyword=('frame' | 'caller' | 'encoding') members
    | keyword='view' name parameters? clause* members
    | keyword='let' name parameters? '=' value=term
    | keyword='require' name clause* ':' value=term 'else' error=word message
    | keyword='assume' name ':' value=term message
    | keyword='waive' name ':' word (',' word)* clause* message
    | keyword=('block' | 'extern') name parameters? body
    | keyword='on' name body
    ;

releases   : STRING ('..' STRING)? ;
parameters : '(' (word (',' word)*)? ')' ;
message    : STRING (',' term)* ;

members : '{' end* (member (end+ member)* end*)? '}' ;
member
    : name ':' term clause*
    | removal='remove' name
    | RULE name RULE
    ;
clause
    : keyword='for' name 'in' term
    | keyword=('=' | 'if' | 'else' | 'holds') term
    | name term
    ;

body : '{' end* (statement (end+ statement)* end*)? '}' ;
statement
    : name ':'                                                        # label
    | 'if' term body ('else' 'if' term body)* ('else' otherwise=body)? # choice
    | 'for' name 'in' term body                                       # loop
    | mnemonic ('.' form=word)? (term (',' term)*)? ('->' result=term)?   # instruction
    | prefix=('lock' | 'rep') mnemonic ('.' form=word)? (term (',' term)*)?  # prefixed
    | term 'holds' term                                               # claim
    ;

term
    : term '.' name                                                   # field
    | term '[' term ']'                                               # index
    | term '(' (argument (',' argument)* ','?)? ')'                   # call
    | op=('-' | '&') term                                             # unary
    | term op=('*' | '/' | '%') term                                  # binary
    | term op=('+' | '-') term                                        # binary
    | term op=('<<' | '>>') term                                      # binary
    | term op='..' term                                               # binary
    | term op=('==' | '!=' | '<' | '<=' | '>' | '>=' | 'in') term     # binary
    | op='not' term                                                   # unary
    | term op='and' term                                              # binary
    | term op='or' term                                               # binary
    | term op='where' term                                            # binary
    | <assoc=right> term '?' term ':' term                            # conditional
    | '(' term ')'                                                    # group
    | '[' (term (',' term)* ','?)? ']'                                # list
    | '.' name                                                        # implicitField
    | name                                                            # reference
    | NUMBER                                                          # number
    | STRING                                                          # text
    ;
argument
    : key=word ':' term
    | term ('for' variable=word 'in' term)?
    ;

// Words that begin a declaration, and prefixes, are ordinary names everywhere else. So `rep movsb`
// and `lock not x` are read as a block with one operand, until the resolver finds no such block.
name
    : NAME | 'amend' | 'assume' | 'bits' | 'block' | 'caller' | 'confirmed' | 'covers' | 'encoding'
    | 'extends' | 'extern' | 'frame' | 'import' | 'input' | 'language' | 'let' | 'record' | 'remove'
    | 'replace' | 'require' | 'struct' | 'view' | 'waive' | 'lock' | 'rep' | 'convention' | 'on'
    ;
word     : name ;
mnemonic : name | 'and' | 'or' | 'not' ;
end      : NEWLINE | ';' ;

RULE    : '---' '-'* ;
NUMBER  : [0-9] [0-9a-zA-Z_]* ;
NAME    : [a-zA-Z_] [a-zA-Z_0-9]* ;
STRING  : '"' (~["\\\r\n] | '\\' ["\\])* '"' ;
NEWLINE : '\r'? '\n' | '\r' ;
COMMENT : '#' ~[\r\n]* -> channel(HIDDEN) ;
SPACE   : [ \t\f\u00a0]+ -> skip ;
STRAY   : . ;
